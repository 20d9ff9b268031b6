"""What the readers of all formats share: their records, tables, boxes, and finding the images they mean."""
