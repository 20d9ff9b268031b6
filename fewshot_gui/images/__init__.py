"""Finding image files, and the one decoder that thumbnails, previews and embeddings share."""

from fewshot_gui.images.decoding import (
    MAX_PIXELS,
    THUMBNAIL_SIDE,
    Decoded,
    decode,
    is_plain,
    thumbnail,
    upright_size,
)
from fewshot_gui.images.files import MAX_FILE_BYTES, UnreadableImage, digest, read_file
from fewshot_gui.images.scanning import LeftOut, Scan, class_folders, is_image_name, scan

__all__ = [
    "MAX_FILE_BYTES",
    "MAX_PIXELS",
    "THUMBNAIL_SIDE",
    "Decoded",
    "LeftOut",
    "Scan",
    "UnreadableImage",
    "class_folders",
    "decode",
    "digest",
    "is_image_name",
    "is_plain",
    "read_file",
    "scan",
    "thumbnail",
    "upright_size",
]
