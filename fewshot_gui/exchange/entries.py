"""What every import format reads its file into."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.manifest import Content

_PATH_NAMES = (
    *("path", "filepath", "imagepath", "imgpath", "relativepath", "fullpath", "sourcefile", "filename"),
    *("file", "imagefile", "imagefilename", "imagename", "image", "img", "photo", "picture", "imageid"),
)
_LABEL_NAMES = (
    *("labels", "class", "classname", "classlabel", "labelname", "classification", "category"),
    *("categoryname", "species", "tag", "choice", "target", "annotation"),
)


@dataclass(frozen=True, slots=True)
class Entry:
    """One claim that an image is of a class."""

    reference: str  # the image, as the source writes it
    label: str
    status: str = "confirmed"  # or "accepted", "rejected" or "predicted"
    file: Path | None = None  # a copy that came with the labels, which is then matched by content
    original: Content | None = None  # of the image that `file` was converted from


@dataclass(frozen=True)
class Source:
    entries: list[Entry]
    classes: list[str] = field(default_factory=list)  # in their order, where the source lists them
    typed: bool = False  # a label may be a list of classes, as a person would type one


@dataclass(frozen=True)
class Columns:
    """Where a table has each field, whatever it calls it."""

    path: int
    label: int
    status: int | None = None
    nearest: int | None = None

    @classmethod
    def named(cls, header: Sequence[str], source: Path) -> "Columns | None":
        """None unless the header names both an image and a class."""
        names = [re.sub(r"[\W_]", "", name).casefold() for name in header]
        path = next((names.index(name) for name in _PATH_NAMES if name in names), None)
        labels = [at for at, name in enumerate(names) if name == "label"]
        labels = labels or [at for at, name in enumerate(names) if name in _LABEL_NAMES]
        if path is None or not labels:
            return None
        if len(labels) > 1:
            both = " or ".join(repr(header[at]) for at in labels)
            raise FewshotError(f"{source}: the class could be in {both}. Name just one of them 'label'.")
        status, nearest = (names.index(name) if name in names else None for name in ("status", "nearest"))
        return cls(path, labels[0], status, nearest)

    def entry(self, cells: Sequence[str]) -> Entry | None:
        """None for a row without a class."""

        def cell(at: int | None) -> str:
            return cells[at] if at is not None and at < len(cells) else ""

        label, status = cell(self.label).strip(), cell(self.status).strip().casefold()
        # A predicted row whose label is no longer the model's choice was corrected by hand.
        status = "predicted" if status == "absent" else status
        untouched = status == "predicted" and cell(self.nearest).strip() in ("", label)
        status = status if untouched or status in ("accepted", "rejected") else "confirmed"
        return Entry(cell(self.path), label, status) if label else None


def entries_by_class(
    reference: str, label: str, labels: Sequence[str] | None, statuses: Mapping[str, object]
) -> Iterator[Entry]:
    """From an image's first label, all of its labels if they are listed, and each class's status.

    Where the labels differ from the model's statuses, a person has edited the labels. Where they differ from
    a person's, either may have been edited, so both are claimed, and the import reports the conflict.
    """
    for name in filter(None, dict.fromkeys([*statuses, *(labels or ()), label])):
        status = str(statuses.get(name) or "").strip().casefold()
        was_yes = status in ("confirmed", "accepted", "predicted")
        is_listed = was_yes if labels is None else name in labels
        if (is_listed or (name == label and not was_yes)) != was_yes:
            yield Entry(reference, name, "rejected" if was_yes else "confirmed")
            if status in ("confirmed", "rejected"):
                yield Entry(reference, name, status)
        elif was_yes or status == "rejected":
            yield Entry(reference, name, status)


def listed(cell: str, known: Collection[str]) -> list[str]:
    """The classes in a cell such as "wren; tit". The names in `known` may hold such marks themselves."""
    if re.fullmatch(r"\[.*\]", cell := cell.strip()) and cell not in known:  # as pandas writes a list
        with suppress(ValueError, TypeError, SyntaxError, RecursionError):
            return [str(name) for name in ast.literal_eval(cell)]
    whole = "".join(f"{re.escape(name)}|" for name in sorted(known, key=len, reverse=True))
    return [name for name in re.findall(rf"\s*({whole}[^;|,]*?)\s*(?:[;|,]|$)", cell) if name]
