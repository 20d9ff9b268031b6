"""The pictures that the window's own threads read, so that no pixels cross the pipe."""

from pathlib import Path

from PIL import Image

from fewshot_gui.backbones import Cache
from fewshot_gui.images import decode, read_file
from fewshot_gui.images.crops import cut
from fewshot_gui.items import Box, Picture
from fewshot_gui.items.display import Display
from fewshot_gui.items.objects import pixel_box

__all__ = ["Cache", "decode_to_fit", "read_picture"]


def decode_to_fit(
    file: Path, longest: int, display: Display, box: Box | None
) -> tuple[Image.Image, tuple[int, int]]:
    """Return an image or an object in it, shrunk to at most `longest` pixels, and its original size."""
    share = max(box.width, box.height) if box else 1
    decoded = decode(file, int(longest * 2 / 3 / share), display)
    picture = cut(decoded.image, box) if box else decoded.image
    picture.thumbnail((longest, longest), Image.Resampling.LANCZOS)
    return picture, pixel_box(box, decoded.size)[2:] if box else decoded.size


def read_picture(file: Path) -> Picture:
    """Return a copy of a file that may soon be deleted, as a browser's is after a drop."""
    return Picture(file.name, read_file(file))
