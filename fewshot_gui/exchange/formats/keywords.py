"""XMP keywords as labels, from sidecars or from the images themselves. `xmp` writes them."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from PIL import Image

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import Annotation, LabelSet, ReadOptions
from fewshot_gui.exchange.cells import Cell
from fewshot_gui.exchange.columns import Table, find_columns
from fewshot_gui.exchange.formats.xmp import DC, OURS, RDF
from fewshot_gui.filesystem import long_path

COLUMN = "keywords"

_HIERARCHIES = {
    "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject": "|",
    "{http://www.digikam.org/ns/1.0/}TagsList": "/",
}


@dataclass(frozen=True)
class Keywords:
    """An image's keywords."""

    groups: dict[str, tuple[str, ...]]  # "Species|fox" is under "Species", and a flat one under `COLUMN`
    exported: tuple[str, ...]  # those that an export of ours added


def find(root: Path, paths: Sequence[str]) -> dict[str, Keywords]:
    """Return the keywords of the images that have some, and of sidecars that stand without their images."""
    root = long_path(root)
    sidecars = {
        file.relative_to(root).as_posix()[: -len(".xmp")]: file
        for file in sorted(root.rglob("*.[xX][mM][pP]"))
        if not any(part.startswith(".") for part in file.relative_to(root).parts)
    }
    found, used = {}, set[str]()
    for path in paths:
        stem = path.rpartition(".")[0]  # Lightroom leaves the image's suffix out of the sidecar's name
        sidecar = sidecars.get(path) or sidecars.get(stem)
        found[path] = parse(sidecar.read_bytes()) if sidecar else _embedded(root / path)
        used.update((path, stem))
    found |= {path: parse(sidecar.read_bytes()) for path, sidecar in sidecars.items() if path not in used}
    return {path: each for path, each in found.items() if each}


def read_sidecar(file: Path, options: ReadOptions) -> LabelSet:
    if not (keywords := parse(file.read_bytes())):
        raise FewshotError(f"{file}: holds no XMP keywords. Check that it is the right file.")
    return read(file.parent, {file.stem: keywords}, options)


def read(root: Path, found: dict[str, Keywords], options: ReadOptions) -> LabelSet:
    """Return keywords as labels. Each top-level group is a column, so the user can choose one."""
    groups = list(dict.fromkeys(group for each in found.values() for group in each.groups))
    if not options.layout.label_columns and any(each.exported for each in found.values()):
        groups = [COLUMN]
    rows: list[list[Cell]] = [[path, *(own.groups.get(g, ()) for g in groups)] for path, own in found.items()]
    columns = find_columns(Table(str(root), ["path", *groups], rows, range(len(rows))), options)
    chosen = [groups[at - 1] for at in (columns.ticks if columns.label is None else [columns.label])]
    expected = options.classes.union(*(each.exported for each in found.values()))
    annotations = []
    for path, own in found.items():
        names = [name for group in chosen for name in own.groups.get(group, ())]
        if own.exported or not options.multi_label:  # other keywords, such as a place, are not classes
            names = [name for name in names if name in expected] or names
        file = root / path if long_path(root / path).is_file() else None
        annotations += [Annotation(path, name, file=file) for name in names]
    return LabelSet(annotations)


def parse(xmp: bytes) -> Keywords | None:
    """Return the keywords in an XMP document, or None if it has none or is not valid."""
    try:
        root = ElementTree.fromstring(xmp)
    except (ElementTree.ParseError, LookupError, ValueError):
        return None
    notes = [each.text or "" for each in root.iter(f"{{{OURS}}}keyword")]
    notes += [each.get(f"{{{OURS}}}keyword", "") for each in root.iter(f"{{{RDF}}}Description")]
    exported = tuple(filter(None, "\n".join(notes).split("\n")))
    groups, grouped = defaultdict[str, dict[str, None]](dict), set()
    for tag, separator in _HIERARCHIES.items():
        for keyword in _items(root, tag):
            if len(parts := keyword.split(separator)) > 1:
                groups[parts[0]][parts[-1]] = None
                grouped.update(parts)
    for keyword in _items(root, f"{{{DC}}}subject"):
        if keyword not in grouped or keyword in exported:
            groups[COLUMN][keyword] = None
    groups.pop("darktable", None)  # its own notes, such as the file's format
    return Keywords({name: tuple(own) for name, own in groups.items()}, exported) if groups else None


def _items(root: ElementTree.Element, tag: str) -> list[str]:
    return [text.strip() for element in root.iter(tag) for text in element.itertext() if text.strip()]


def _embedded(image: Path) -> Keywords | None:
    """Return the keywords in an image's header."""
    if not image.is_file():  # reading a pipe would never end
        return None
    # Whatever keeps Pillow from the header, the image has no keywords to give.
    with suppress(Exception), warnings.catch_warnings(action="ignore"), Image.open(image) as opened:
        return parse(opened.info["xmp"].rstrip(b"\0"))
    return None
