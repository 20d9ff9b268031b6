"""Boxes in other tools' formats, one format a file: COCO, Pascal VOC, YOLO and MegaDetector."""
