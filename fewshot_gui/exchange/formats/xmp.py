"""XMP sidecars: `x.jpg.xmp`, with the classes and tags among the keywords.

An existing sidecar keeps all that it has, but for the keywords that an earlier export added.
"""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.dom import minidom
from xml.dom.minidom import Element
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import numpy as np
from PIL import Image

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.clips import whole_files
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats.folders import class_level_choices, folders_of
from fewshot_gui.exchange.reading.annotations import (
    PREVIEW_ROWS,
    TAGGED,
    AmbiguousSource,
    Annotation,
    ImageReference,
    LabelSet,
)
from fewshot_gui.exchange.reading.cells import Cell
from fewshot_gui.exchange.reading.columns import find_class_columns
from fewshot_gui.exchange.reading.source import Source, check_size
from fewshot_gui.exchange.reading.tables import Table
from fewshot_gui.exchange.selection import CHANGED, MISSING, ExportedImage, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.filesystem import long_path
from fewshot_gui.items import ACCEPTED, CONFIRMED, PREDICTED, Rows
from fewshot_gui.items.imported import Layout, Preview
from fewshot_gui.items.paths import split_frame_path

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
DC = "http://purl.org/dc/elements/1.1/"
OURS = "urn:fewshot-gui:xmp:1/"
_BLANK = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF}"/></x:xmpmeta>""".encode()

# Where a sidecar has one of these lists, darktable or digiKam reads it in place of `dc:subject`.
_OTHER_LISTS = {
    "hierarchicalSubject": "http://ns.adobe.com/lightroom/1.0/",
    "TagsList": "http://www.digikam.org/ns/1.0/",
    "LastKeywordXMP": "http://ns.microsoft.com/photo/1.0/",
    "CatalogSets": "http://ns.iview-multimedia.com/mediapro/1.0/",
}
_FLAT = "keywords"  # the group of the keywords that are in none
_HIERARCHIES = {
    "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject": "|",
    "{http://www.digikam.org/ns/1.0/}TagsList": "/",
}


@dataclass(frozen=True)
class Keywords:
    """An image's keywords."""

    groups: dict[str, tuple[str, ...]]  # "Species|fox" is under "Species", and a flat one under `_FLAT`
    exported: dict[str, str]  # the status of each that an export of ours added
    visits: dict[str, str]  # as `ExportedImage.visits`

    @property
    def names(self) -> set[str]:
        return {name for group in self.groups.values() for name in group}


def write(selection: Selection, staged: Staged) -> None:
    selection.take(np.union1d(selection.rows, _rows_exported_before(selection, staged.target)))
    unsettled = np.unique(selection.snapshot.predictions.visit_answers.rows)
    if selection.options.has_guesses:
        selection.take(np.union1d(selection.rows, unsettled))
    elif len(unsettled):
        selection.add_note(f"to give {len(unsettled):,} frames the class of their visit, include predictions")
    for image in whole_files(selection):
        if image.status == "missing" or image.changed:
            selection.leave_out(image, CHANGED if image.changed else MISSING)
            continue
        name = f"{image.path}.xmp"
        places = [staged.target / name, selection.snapshot.folder / name]
        existing = next((place for place in places if long_path(place).exists()), None)
        try:
            sidecar = _merged(long_path(existing).read_bytes() if existing else _BLANK, image)
        except (ExpatError, LookupError, ValueError, RecursionError):
            selection.leave_out(image, f"its sidecar is not valid XMP, and was left as it is: {existing}")
            continue
        (staged.path / name).parent.mkdir(parents=True, exist_ok=True)
        (staged.path / name).write_bytes(sidecar)


def _rows_exported_before(selection: Selection, target: Path) -> Rows:
    """Return the other rows whose sidecars hold keywords of ours, which would outlive their labels."""
    paths, rows = selection.snapshot.listing.paths, []
    for row in np.setdiff1d(np.arange(len(paths)), selection.rows).tolist():
        sidecar = long_path(target / f"{split_frame_path(paths[row])[0]}.xmp")
        with suppress(OSError):
            if sidecar.is_file() and OURS.encode() in sidecar.read_bytes():
                rows.append(row)
    return np.array(rows, np.int64)


def _merged(sidecar: bytes, image: ExportedImage) -> bytes:
    """Return a sidecar with an image's keywords, and notes on which were added and which are guesses."""
    document = minidom.parseString(sidecar)
    root = document.getElementsByTagNameNS(RDF, "RDF")[0]
    if not root.getElementsByTagNameNS(DC, "subject"):
        _add(_description(root), DC, "dc:subject")
    lists = {"": root.getElementsByTagNameNS(DC, "subject")[0]}
    for name, namespace in _OTHER_LISTS.items():
        for element in root.getElementsByTagNameNS(namespace, name)[:1]:
            lists[f"In{name}"] = element

    classes = [label.name for label in image.labels]
    tags = [name for name, has in image.tags.items() if has]
    for suffix, element in lists.items():
        _set_keywords(root, _array_in(element), classes, f"keyword{suffix}")
        _set_keywords(root, _array_in(element), tags, f"tag{suffix}")
    for status in ("accepted", "predicted"):
        _pop_note(root, status)
        _add_note(root, status, [label.name for label in image.labels if label.status == status])
    _pop_note(root, "visit")
    _add_note(root, "visit", [f"{visit} {name}" for name, visit in image.visits.items()])
    return document.toxml("utf-8")


def _set_keywords(root: Element, array: Element, wanted: Sequence[str], note: str) -> None:
    """Put these keywords in an array, in place of those that a note says were added before."""
    items = {_text(item): item for item in array.getElementsByTagNameNS(RDF, "li")}
    for earlier in _pop_note(root, note):
        if earlier in items:
            array.removeChild(items.pop(earlier))
    leaves = {keyword.rpartition("|")[2].rpartition("/")[2] for keyword in items}
    added = [keyword for keyword in wanted if keyword not in items and keyword not in leaves]
    for keyword in added:
        _add(array, RDF, "rdf:li", keyword)
    _add_note(root, note, added)


def _array_in(element: Element) -> Element:
    """Return the array of a list of keywords, made if need be. A lone keyword becomes its first item."""
    arrays = element.getElementsByTagNameNS(RDF, "*")
    if arrays:
        return arrays[0]
    lone = _text(element)
    for child in list(element.childNodes):
        element.removeChild(child)
    array = _add(element, RDF, "rdf:Bag")
    if lone:
        _add(array, RDF, "rdf:li", lone)
    return array


def _add_note(root: Element, name: str, keywords: Sequence[str]) -> None:
    if keywords:
        _add(_description(root), OURS, f"fewshot:{name}", "\n".join(keywords))


def _pop_note(root: Element, name: str) -> list[str]:
    """Remove a note of ours, and return its keywords. Other tools may have made it an attribute."""
    for description in root.getElementsByTagNameNS(RDF, "Description"):
        if description.hasAttributeNS(OURS, name):
            text = description.getAttributeNS(OURS, name)
            description.removeAttributeNS(OURS, name)
            return text.split("\n")
        for note in description.getElementsByTagNameNS(OURS, name):
            return _text(description.removeChild(note)).split("\n")
    return []


def _description(root: Element) -> Element:
    if not root.getElementsByTagNameNS(RDF, "Description"):
        _add(root, RDF, "rdf:Description").setAttribute("rdf:about", "")
    return root.getElementsByTagNameNS(RDF, "Description")[0]


def _add(parent: Element, namespace: str, name: str, text: str = "") -> Element:
    document = parent.ownerDocument
    assert document
    element = document.createElementNS(namespace, name)
    if parent.prefix != element.prefix:
        element.setAttribute(f"xmlns:{element.prefix}", namespace)
    if text:
        element.appendChild(document.createTextNode(text))
    return parent.appendChild(element)


def _text(element: Element) -> str:
    return "".join(node.data for node in element.childNodes if isinstance(node, minidom.Text)).strip()


def detect(source: Source) -> bool:
    """A sidecar, or a folder whose classes are its keywords. Raises if they might be its subfolders."""
    if not source.is_folder or source.manifest.classes:
        return source.suffix == ".xmp"
    found = _keywords_by_path(source)
    if not found:
        return False
    levels = class_level_choices(source)
    if not levels or source.layout.label_columns or any(keywords.exported for keywords in found.values()):
        return True
    if all(keywords.names & set(folders_of(path)) for path, keywords in found.items()):
        return len(levels) > 1  # they agree with the folders, and say which level
    if (
        2 * len(found) < len(source.images)
        or len({frozenset(keywords.names) for keywords in found.values()}) == 1
    ):
        return False
    groups = dict.fromkeys(group for keywords in found.values() for group in keywords.groups)
    choices = {f"XMP {group}": Layout(label_columns=(group,)) for group in groups} | levels
    rows = [[path, "; ".join(sorted(found[path].names))] for path in list(found)[:PREVIEW_ROWS]]
    raise AmbiguousSource(
        f"{source.path}: the classes could be the folders or the XMP keywords. Give --class-level "
        f"{next(iter(levels.values())).class_level}, or import with --label-column {next(iter(groups))!r} "
        "(in Python, class_level= or label_column=).",
        Preview("What gives the classes?", ["Image", "Keywords"], rows, choices),
    )


def read(source: Source) -> LabelSet:
    """Return keywords as labels. Each top-level group is a column, so that the user can choose one."""
    found = _keywords_by_path(source)
    if not found:
        raise FewshotError(f"{source.path}: holds no XMP keywords. Check that it is the right file.")
    exported = {name for keywords in found.values() for name in keywords.exported}
    groups = list(dict.fromkeys(group for keywords in found.values() for group in keywords.groups))
    if exported and not source.layout.label_columns:
        groups = [_FLAT]
    rows: list[list[Cell]] = [
        [path, *(keywords.groups.get(group, ()) for group in groups)] for path, keywords in found.items()
    ]
    table = Table(str(source.path), ["path", *groups], rows, range(len(rows)))
    chosen = [table.header[column] for column in find_class_columns(table, source.layout, 0, []).columns]
    annotations = []
    for path, keywords in found.items():
        file = source.folder / path
        image = ImageReference(path, file=file if long_path(file).is_file() else None)
        names = [name for group in chosen for name in keywords.groups.get(group, ())]
        if keywords.exported or not source.multi_label:  # other keywords, such as a place, are not classes
            names = [name for name in names if name in exported or name in source.classes] or names
        annotations += [Annotation(image, name, keywords.exported.get(name, CONFIRMED)) for name in names]
        if any(name in keywords.exported for name in names):  # or a person has since corrected the frame
            annotations += [Annotation(image, name, visit=visit) for name, visit in keywords.visits.items()]
    return LabelSet(annotations, is_export=bool(exported))


def _keywords_by_path(source: Source) -> dict[str, Keywords]:
    """Return the keywords of the images that have some, and of sidecars that stand without their images."""
    sidecars = {file.relative_to(source.folder).as_posix()[:-4]: file for file in source.files(".xmp")}
    found: dict[str, Keywords | None] = {}
    alone = dict(sidecars)
    for path in source.images if source.is_folder else []:
        name = path if path in sidecars else path.rpartition(".")[0]  # Lightroom leaves the suffix out
        found[path] = _in_sidecar(sidecars[name]) if name in sidecars else _in_image(source.path / path)
        alone.pop(name, None)
    found |= {path: _in_sidecar(sidecar) for path, sidecar in alone.items()}
    return {path: keywords for path, keywords in found.items() if keywords}


def _in_sidecar(file: Path) -> Keywords | None:
    check_size(file)
    return _parse(long_path(file).read_bytes())


def _in_image(file: Path) -> Keywords | None:
    if not long_path(file).is_file():  # reading a pipe would never end
        return None
    # Whatever keeps Pillow from the header, the image has no keywords to give.
    with suppress(Exception), warnings.catch_warnings(action="ignore"), Image.open(long_path(file)) as image:
        return _parse(image.info["xmp"].rstrip(b"\0"))
    return None


def _parse(xmp: bytes) -> Keywords | None:
    """Return the keywords in an XMP document, or None if it has none or is not valid."""
    try:
        root = ElementTree.fromstring(xmp)
    except (ElementTree.ParseError, LookupError, ValueError):
        return None
    exported: dict[str, str] = {}
    for note, status in (
        ("keyword", CONFIRMED),
        (ACCEPTED, ACCEPTED),
        (PREDICTED, PREDICTED),
        ("tag", TAGGED),
    ):
        exported |= dict.fromkeys(_note(root, note), status)
    visits = {name: visit for visit, _, name in (line.partition(" ") for line in _note(root, "visit"))}
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    grouped = set()
    for tag, separator in _HIERARCHIES.items():
        for keyword in _items(root, tag):
            parts = keyword.split(separator)
            if len(parts) > 1 and keyword not in exported:
                groups[parts[0]][parts[-1]] = None
                grouped.update(parts)
    for keyword in _items(root, f"{{{DC}}}subject"):
        if keyword not in grouped or keyword in exported:
            groups[_FLAT][keyword] = None
    groups.pop("darktable", None)  # its own notes, such as the file's format
    by_group = {group: tuple(names) for group, names in groups.items()}
    return Keywords(by_group, exported, visits) if groups else None


def _note(root: ElementTree.Element, name: str) -> list[str]:
    """Return the lines of a note of ours, which may be an element or an attribute."""
    texts = [element.text or "" for element in root.iter(f"{{{OURS}}}{name}")]
    texts += [element.get(f"{{{OURS}}}{name}", "") for element in root.iter(f"{{{RDF}}}Description")]
    return [line for text in texts for line in text.split("\n") if line]


def _items(root: ElementTree.Element, tag: str) -> list[str]:
    return [text.strip() for element in root.iter(tag) for text in element.itertext() if text.strip()]


FORMAT = Format(
    "XMP sidecars",
    "Each class as a keyword in a sidecar, for digiKam or darktable; existing sidecars are merged",
    write,
    labelled_only=True,
    other_suffixes=(".xmp",),
    merges=True,
    whole_images_only=True,
    shows_images=False,
    detect=detect,
    read=read,
)
