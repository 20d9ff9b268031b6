"""Finding image files, and the one decoder that thumbnails, previews and embeddings share."""

# mypy: implicit-reexport
# ruff: noqa: F401

from fewshot_gui.filesystem import file_version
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
from fewshot_gui.images.files import (
    MAX_FILE_BYTES,
    MAX_PIXELS,
    UnreadableImage,
    digest,
    image_files,
    image_version,
    read_file,
)
from fewshot_gui.images.scanning import class_folders, is_image_name, scan
from fewshot_gui.items import LeftOut, Scan
from fewshot_gui.items.display import AUTOMATIC, Display
