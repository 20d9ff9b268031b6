"""The paths, web addresses and names of places that other tools write, each in one spelling."""

import re
import unicodedata
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from fewshot_gui.filesystem import decode_path
from fewshot_gui.images import is_image_name
from fewshot_gui.items.paths import file_of, printable

LOCAL_FILES = "/data/local-files/?d="  # how Label Studio addresses a file under its document root
UPLOAD = re.compile(r"/data/upload/(?:\d+/)?(?:[0-9a-f]{8}-)?([^/]+)$")  # and one that was uploaded to it


def file_name(reference: str) -> str:
    """Return the name of the file that a path or a web address leads to."""
    return typed_path(reference).rpartition("/")[2]


def names_image(text: str) -> bool:
    """Return whether a text is the path or address of an image file, or of an object in one."""
    return "." in text and is_image_name(file_of(file_name(text)))


@lru_cache(maxsize=2**16)
def place_key(name: str) -> str:
    """Return the name of a folder, a sample or a well in one spelling.

    Letter case is dropped, and so is whatever pads a number: `A01` is `a1`, and `Plate_007` is `plate7`.
    Harmony's `r02c03f01` is the well `b3`.
    """
    key = unicodedata.normalize("NFKC", normalize_path(name)).casefold().strip("/ ").rstrip(".")
    harmony = re.fullmatch(r"r(0[1-9]|1[0-6])c(\d\d)(f\d\w*)?", key)
    if harmony:
        return f"{chr(ord('a') + int(harmony[1]) - 1)}{int(harmony[2])}"
    return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"(?<=[^\W\d_])[-_ ](?=\d)", "", key))


def typed_path(reference: str) -> str:
    """Return the path in a reference, which may be a web address or one of Label Studio's."""
    if LOCAL_FILES in reference:
        return normalize_path("/" + unquote(reference.rpartition(LOCAL_FILES)[2]))
    if re.match(r"\s*(https?|file)://", reference):
        return normalize_path(unquote(reference.partition("?")[0].strip().removeprefix("file://")))
    upload = UPLOAD.search(reference.strip())
    return normalize_path(upload[1] if upload else reference)


def unquote(address: str) -> str:
    return decode_path(unquote_to_bytes(printable(address)))


def normalize_path(path: str) -> str:
    """Return a path with composed accents, single forward slashes and no `./`."""
    path = unicodedata.normalize("NFC", printable(path.strip())).replace("\\", "/")
    return re.sub(r"/(\.?/)+", "/", path).removeprefix("./")
