"""XMP sidecars: `x.jpg.xmp`, with the classes and tags among the keywords of `dc:subject`.

An existing sidecar keeps all that it has, but for the keywords that an earlier export added.
"""

from xml.dom import minidom
from xml.parsers.expat import ExpatError

from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.selection import CHANGED, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.filesystem import long_path

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
DC = "http://purl.org/dc/elements/1.1/"
OURS = "urn:fewshot-gui:xmp:1/"
_BLANK = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF}"/></x:xmpmeta>""".encode()


def write(selection: Selection, staged: Staged) -> None:
    for item in selection:
        if item.status == "missing" or item.changed:
            selection.leave_out(item, CHANGED if item.changed else "the file is missing")
            continue
        name = f"{item.path}.xmp"
        sidecars = (folder / name for folder in (staged.target, selection.snapshot.folder))
        existing = next((each for each in sidecars if long_path(each).exists()), None)
        try:
            merged = long_path(existing).read_bytes() if existing else _BLANK
            merged = _with_keywords(merged, [each.name for each in item.labels], "keyword")
            merged = _with_keywords(merged, [name for name, has in item.tags.items() if has], "tag")
        except (ExpatError, LookupError, ValueError, RecursionError):
            selection.leave_out(item, f"its sidecar is not valid XMP, and was left as it is: {existing}")
            continue
        (staged.path / name).parent.mkdir(parents=True, exist_ok=True)
        (staged.path / name).write_bytes(merged)


def _with_keywords(sidecar: bytes, wanted: list[str], kind: str) -> bytes:
    """Return a sidecar with these keywords in place of those that it lists as ours under `kind`."""
    document = minidom.parseString(sidecar)
    root = document.getElementsByTagNameNS(RDF, "RDF")[0]
    bag = _keywords(document, root)
    keywords = {_text(each): each for each in bag.getElementsByTagNameNS(RDF, "li")}
    for earlier in _pop_added_keywords(root, kind).split("\n"):
        if earlier in keywords:
            bag.removeChild(keywords.pop(earlier))
    if added := [each for each in wanted if each not in keywords]:
        for keyword in added:
            _add(document, bag, RDF, "rdf:li").appendChild(document.createTextNode(keyword))
        note = _add(document, _description(document, root), OURS, f"fewshot:{kind}")
        note.appendChild(document.createTextNode("\n".join(added)))
    return document.toxml("utf-8")


def _keywords(document: minidom.Document, root: minidom.Element) -> minidom.Element:
    """Return the list under `dc:subject`, made if need be. A lone keyword becomes its first item."""
    subjects = root.getElementsByTagNameNS(DC, "subject")
    subject = subjects[0] if subjects else _add(document, _description(document, root), DC, "dc:subject")
    if lists := subject.getElementsByTagNameNS(RDF, "*"):
        return lists[0]
    lone = list(subject.childNodes) if _text(subject) else []
    bag = _add(document, subject, RDF, "rdf:Bag")
    for text in lone:
        _add(document, bag, RDF, "rdf:li").appendChild(text)
    return bag


def _pop_added_keywords(root: minidom.Element, kind: str) -> str:
    """Remove and return our list of added keywords, one a line. Other tools may make it an attribute."""
    for description in root.getElementsByTagNameNS(RDF, "Description"):
        if keyword := description.getAttributeNS(OURS, kind):
            description.removeAttributeNS(OURS, kind)
            return keyword
        for note in description.getElementsByTagNameNS(OURS, kind):
            return _text(description.removeChild(note))
    return ""


def _description(document: minidom.Document, root: minidom.Element) -> minidom.Element:
    if found := root.getElementsByTagNameNS(RDF, "Description"):
        return found[0]
    description = _add(document, root, RDF, "rdf:Description")
    description.setAttribute("rdf:about", "")
    return description


def _add(document: minidom.Document, parent: minidom.Element, namespace: str, name: str) -> minidom.Element:
    element = document.createElementNS(namespace, name)
    if parent.prefix != element.prefix:
        element.setAttribute(f"xmlns:{element.prefix}", namespace)
    return parent.appendChild(element)


def _text(element: minidom.Element) -> str:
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
