"""An exported folder's list of what its names stand for, and of which labels are a person's."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.text import write_json
from fewshot_gui.filesystem import long_path, scratch_folder
from fewshot_gui.images import digest

MANIFEST = "fewshot-export.json"
_FORMAT = 1
_SYSTEM_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Fingerprint:
    """A file's size and digest. The size rules out most files without reading them."""

    size: int
    digest: str

    @classmethod
    def of(cls, data: bytes) -> "Fingerprint":
        return cls(len(data), digest(data).hex())


@dataclass
class Manifest:
    """What an export wrote. A file's name leaves out its class folder, so a user may move it to another."""

    classes: dict[str, str] = field(default_factory=dict)  # a folder's name to its class
    images: dict[str, str] = field(default_factory=dict)  # a file's name to the original's path
    converted: dict[str, Fingerprint] = field(default_factory=dict)  # a file's name to the original's content
    others: list[str] = field(default_factory=list)
    # A file's name to the class and the status of each of its labels or boxes, in their order.
    labels: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    outlines: dict[str, list[str]] = field(default_factory=dict)  # likewise, the status of each outline
    visits: dict[str, dict[str, str]] = field(default_factory=dict)  # likewise, `ExportedImage.visits`
    unlisted: str | None = None  # the status of a file that `labels` lacks, if it is no person's
    unfinished: list[str] = field(default_factory=list)  # the files that may hold objects without a box
    unsure: str = ""  # the folder that is no class
    audits: list[str] = field(default_factory=list)  # their statements

    def list_others(self, folder: Path) -> None:
        """Note the names of a folder's files that are not copies, so that a later export may replace them."""
        names = {name for _, _, names in os.walk(long_path(folder)) for name in names}
        self.others = sorted(names - self.copy_names())

    def copy_names(self) -> set[str]:
        return {name.rpartition("/")[2] for name in self.images}

    def write(self, folder: Path) -> None:
        converted = {name: asdict(original) for name, original in self.converted.items()}
        with scratch_folder(folder) as scratch:
            write_json(scratch / MANIFEST, {"format": _FORMAT, **vars(self), "converted": converted})
            (scratch / MANIFEST).replace(long_path(folder / MANIFEST))

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        """Return a folder's manifest, or an empty one if another tool made the folder."""
        path = folder / MANIFEST
        if not path.exists():
            return cls()
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] > _FORMAT:
                raise FewshotError(f"{path}: made by a newer version. Update fewshot-gui.")
            return TypeAdapter(cls).validate_python(fields)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise FewshotError(f"{path}: damaged. Delete it, and names are taken as they stand.") from error


def holds_only_an_export(folder: Path) -> bool:
    manifest = Manifest.read(folder)
    written = {MANIFEST, *manifest.copy_names(), *manifest.others, *_SYSTEM_FILES}
    return all(written.issuperset(names) for _, _, names in os.walk(long_path(folder)))
