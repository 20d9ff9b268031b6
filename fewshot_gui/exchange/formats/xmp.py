"""XMP sidecars: `x.jpg.xmp`, with the classes and tags among the keywords.

An existing sidecar keeps all that it has, but for the keywords that an earlier export added.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from xml.dom import minidom
from xml.dom.minidom import Element
from xml.parsers.expat import ExpatError

import numpy as np

from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.selection import CHANGED, MISSING, ExportedImage, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.filesystem import long_path
from fewshot_gui.items import Rows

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


def write(selection: Selection, staged: Staged) -> None:
    selection.take(np.union1d(selection.rows, _rows_exported_before(selection, staged.target)))
    for image in selection:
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
        sidecar = long_path(target / f"{paths[row]}.xmp")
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


FORMAT = Format(
    "XMP sidecars",
    "Each class as a keyword in a sidecar, for digiKam or darktable; existing sidecars are merged",
    write,
    labelled_only=True,
    other_suffixes=(".xmp",),
    merges=True,
    whole_images_only=True,
    shows_images=False,
)
