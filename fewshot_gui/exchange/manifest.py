"""The file in an exported folder that says what its names stand for, and that an export wrote it."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.text import write_json
from fewshot_gui.images import digest

MANIFEST = "fewshot-export.json"
_FORMAT = 1
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Content:
    """Enough to recognise a file's bytes anywhere. The size rules out most files without reading them."""

    size: int
    digest: str

    @classmethod
    def of(cls, data: bytes) -> "Content":
        return cls(len(data), digest(data).hex())


@dataclass
class Manifest:
    """Files are known by name alone, which is unique, so that a user may move them between classes."""

    classes: dict[str, str] = field(default_factory=dict)  # a folder's name to its class
    images: dict[str, str] = field(default_factory=dict)  # a file's name to the original's path
    converted: dict[str, Content] = field(default_factory=dict)  # a file's name to the original's content
    others: list[str] = field(default_factory=list)

    def write(self, folder: Path) -> None:
        write_json(folder / MANIFEST, {"format": _FORMAT, **asdict(self)})

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        """An empty one for a folder that another tool made."""
        path = folder / MANIFEST
        if not path.exists():
            return cls()
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] > _FORMAT:
                raise FewshotError(f"{path}: made by a newer version. Update fewshot-gui.")
            converted = {
                name: Content(int(c["size"]), str(c["digest"])) for name, c in fields["converted"].items()
            }
            return cls(dict(fields["classes"]), dict(fields["images"]), converted, list(fields["others"]))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise FewshotError(f"{path}: damaged. Delete it, and names are taken as they stand.") from error


def holds_only_an_export(folder: Path) -> bool:
    manifest = Manifest.read(folder)
    written = {MANIFEST, *manifest.images, *manifest.others, *_LITTER}
    return all(written.issuperset(names) for _, _, names in os.walk(folder))
