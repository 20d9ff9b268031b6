"""Copying images into a training set: as the user saw them, under legal names, and without their location."""

import io
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from PIL import Image

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.manifest import Fingerprint
from fewshot_gui.exchange.selection import CHANGED, ExportedImage, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.filesystem import link
from fewshot_gui.images import AUTOMATIC, MAX_PIXELS, UnreadableImage, decode, digest, is_plain, read_file
from fewshot_gui.images.clips import frame_digest
from fewshot_gui.images.crops import CropReader
from fewshot_gui.images.location import without_location
from fewshot_gui.items.box import Crop
from fewshot_gui.items.paths import split_fragment, split_frame_path

_LOSSY_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".heic", ".heif", ".hif", ".avif")
_ILLEGAL = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]')
_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?= *(\.|$))", re.IGNORECASE)
_MAX_NAME_BYTES = 180  # of 255, leaving room for a number, a suffix and decomposed accents


class UniqueNames:
    """Hands out names that are legal on every system, and distinct where case and accents' forms are not."""

    def __init__(self, *reserved: str) -> None:
        self._uses = dict.fromkeys(map(str.casefold, reserved), 1)

    def take(self, wanted: str) -> str:
        stem = _ILLEGAL.sub("_", unicodedata.normalize("NFC", wanted))
        stem = stem.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
        # Loaders and scans skip what starts with a dot or the like, and Windows drops a final dot or space.
        stem = stem.lstrip("._@#$ ").rstrip(". ") or "unnamed"
        name = stem = _DEVICE.sub(r"\1_", stem)
        while name.casefold() in self._uses:
            self._uses[stem.casefold()] += 1
            name = f"{stem}_{self._uses[stem.casefold()]}"
        self._uses[name.casefold()] = 1
        return name


class ImageCopier:
    """Copies images into an export, each named after its whole path, and lists them in its manifest."""

    def __init__(
        self, selection: Selection, staged: Staged, suffixes: Mapping[str, tuple[str, ...]] | None = None
    ) -> None:
        """`suffixes` limits the copies to some of Pillow's formats, each with its allowed suffixes."""
        self._staged = staged
        self._selection = selection
        self._suffixes = suffixes
        self._display = selection.pipeline.model.framing.display
        self._names = UniqueNames()
        self._crops = CropReader()

    def copy(self, image: ExportedImage, folder: Path) -> Path | None:
        """Return the new file, or None if the image had to be left out."""
        path, place = split_fragment(image.path)
        path, seconds = split_frame_path(path)
        time = [] if seconds is None else [f"{seconds:05.1f}s".replace(".", "_")]
        words = [path.rpartition(".")[0], *time, *filter(None, place.split(","))]
        stem = self._names.take("_".join(words))
        try:
            file = self._write(image, folder, stem)
        except UnreadableImage as error:
            self._selection.leave_out(image, error.reason)
            return None
        self._staged.list_file(file.name, image)
        return file

    def _write(self, image: ExportedImage, folder: Path, stem: str) -> Path:
        if image.crop:  # as the model saw it, at the image's own resolution
            content, pixels = self._crops.read(Crop(image.file, image.crop), MAX_PIXELS, self._display)
            if image.changed or image.digest != content:
                raise UnreadableImage(CHANGED)
            file = _new_file(folder, f"{stem}.png")
            pixels.save(file)
            return file

        original = read_file(image.file)
        if image.changed or image.digest not in (None, digest(original)):
            raise UnreadableImage(CHANGED)
        data, suffix = self._plain_copy(image, original) or self._converted_copy(image, original)
        file = _new_file(folder, stem + suffix)
        if data is not original:
            self._staged.manifest.converted[file.name] = Fingerprint.of(original)
        if data is original and self._selection.options.links and not frame_digest(data):
            link_to(file, image.file)
        else:
            file.write_bytes(data)
        return file

    def _plain_copy(self, image: ExportedImage, original: bytes) -> tuple[bytes, str] | None:
        """Return a file that holds the original's own coded pixels, if loaders read those rightly."""
        if frame_digest(original) and self._display == AUTOMATIC:
            return original, ".jpg"
        if image.status == "unreadable" or not is_plain(image.file, self._display):
            return None
        try:
            data, suffix = without_location(original), image.file.suffix
        except (OSError, SyntaxError, ValueError):  # decoding it will say what is wrong
            return None
        if self._suffixes is None:
            return data, suffix
        with Image.open(io.BytesIO(data)) as opened:
            allowed = self._suffixes.get(opened.format or "")
        if not allowed:
            return None
        return data, suffix if suffix in allowed else allowed[0]

    def _converted_copy(self, image: ExportedImage, original: bytes) -> tuple[bytes, str]:
        is_lossy = image.file.suffix.lower() in _LOSSY_SUFFIXES
        as_jpeg = is_lossy or (self._suffixes is not None and "PNG" not in self._suffixes)
        buffer = io.BytesIO()
        pixels = decode(original, display=self._display).image
        pixels.save(buffer, "JPEG" if as_jpeg else "PNG", quality=95, subsampling=0)
        return buffer.getvalue(), ".jpg" if as_jpeg else ".png"


def link_to(file: Path, original: Path) -> None:
    try:
        link(file, original)
    except OSError as error:
        raise FewshotError(
            f"Links cannot be made there ({error.strerror}). Export copies, or to the drive of the images."
        ) from error


def _new_file(folder: Path, name: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)  # only now, because an empty class folder breaks loaders
    return folder / name
