"""Label a folder of images from a few examples."""
