"""Putting images into an exported folder, in a form that training loaders read as the user saw them."""

from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.manifest import Fingerprint, Manifest
from fewshot_gui.exchange.names import UniqueNames
from fewshot_gui.exchange.selection import CHANGED, ExportedImage, Selection
from fewshot_gui.filesystem import link
from fewshot_gui.images import MAX_PIXELS, UnreadableImage, decode, digest, is_plain, read_file
from fewshot_gui.images.crops import Crop, CropReader

_LOSSY_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".heic", ".heif", ".hif", ".avif")


class Copier:
    """Copies images into an export, each named after its whole path, and checks their content."""

    def __init__(self, selection: Selection) -> None:
        self.manifest = Manifest()
        self._selection = selection
        self._names = UniqueNames()
        self._crops = CropReader()

    def copy(self, item: ExportedImage, folder: Path) -> Path | None:
        """Return the new file, or None if the image had to be left out."""
        file_name, _, place = item.path.rpartition("#xywh=") if item.box else (item.path, "", "")
        stem = self._names.take(file_name.rpartition(".")[0] + (place and f"_{place.replace(',', '_')}"))
        try:
            file = self._write(item, folder, stem)
        except UnreadableImage as error:
            self._selection.leave_out(item, error.reason)
            return None
        self.manifest.images[file.name] = item.path
        return file

    def _write(self, item: ExportedImage, folder: Path, stem: str) -> Path:
        if item.box:
            return self._write_object(item, Crop(item.file, item.box), folder / f"{stem}.png")
        data = read_file(item.file)
        if item.changed or item.digest not in (None, digest(data)):
            raise UnreadableImage(CHANGED)
        display = self._selection.pipeline.model.framing.display
        if item.status != "unreadable" and is_plain(item.file, display):
            file = _new_file(folder, stem + item.file.suffix)
            if self._selection.options.links:
                _link(file, item.file)
            else:
                file.write_bytes(data)
            return file
        image = decode(data, display=display).image
        file = _new_file(folder, stem + (".jpg" if item.file.suffix.lower() in _LOSSY_SUFFIXES else ".png"))
        image.save(file, quality=95, subsampling=0)
        self.manifest.converted[file.name] = Fingerprint.of(data)
        return file

    def _write_object(self, item: ExportedImage, crop: Crop, file: Path) -> Path:
        """Write the crop that the model saw, at the image's own resolution."""
        content, image = self._crops.read(crop, MAX_PIXELS, self._selection.pipeline.model.framing.display)
        if item.changed or item.digest != content:
            raise UnreadableImage(CHANGED)
        image.save(_new_file(file.parent, file.name))
        return file


def _link(file: Path, original: Path) -> None:
    try:
        link(file, original)
    except OSError as error:
        raise FewshotError(
            f"Links cannot be made there ({error.strerror}). Export copies, or to the drive of the images."
        ) from error


def _new_file(folder: Path, name: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)  # only now, because an empty class folder breaks loaders
    return folder / name
