"""Finding image files, and the one decoder that thumbnails, previews and embeddings share."""

from fewshot_gui.images.decoding import (
    THUMBNAIL_SIDE,
    Decoded,
    decode,
    is_plain,
    measure_intensity,
    read_raster,
    thumbnail,
    upright_size,
)
from fewshot_gui.images.display import AUTOMATIC, Display
from fewshot_gui.images.files import MAX_FILE_BYTES, MAX_PIXELS, UnreadableImage, digest, read_file
from fewshot_gui.images.scanning import LeftOut, Scan, class_folders, file_version, is_image_name, scan

__all__ = [
    "AUTOMATIC",
    "MAX_FILE_BYTES",
    "MAX_PIXELS",
    "THUMBNAIL_SIDE",
    "Decoded",
    "Display",
    "LeftOut",
    "Scan",
    "UnreadableImage",
    "class_folders",
    "decode",
    "digest",
    "file_version",
    "is_image_name",
    "is_plain",
    "measure_intensity",
    "read_file",
    "read_raster",
    "scan",
    "thumbnail",
    "upright_size",
]
