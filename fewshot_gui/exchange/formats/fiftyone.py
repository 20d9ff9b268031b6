"""FiftyOne's image classification dataset: `data/`, and `labels.json` keyed by name without suffix."""

from fewshot_gui.exchange.copying import ImageCopier
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.reading.annotations import DONE, Annotation, ImageReference, LabelSet, status_of
from fewshot_gui.exchange.reading.boxes import from_corner, numbers
from fewshot_gui.exchange.reading.cells import is_number
from fewshot_gui.exchange.reading.source import Source, starts_with_text
from fewshot_gui.exchange.selection import Label, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_json
from fewshot_gui.images import scan
from fewshot_gui.items import is_by_person

LABELS = "labels.json"


def write(selection: Selection, staged: Staged) -> None:
    copier = ImageCopier(selection, staged)
    indices = {name: index for index, name in enumerate(selection.classes)}
    labels: dict[str, object] = {}
    (staged.path / "data").mkdir()
    for image in selection:
        file = copier.copy(image, staged.path / "data")
        if not file:
            continue
        targets = [_target(label, indices[label.name]) for label in image.labels]
        if selection.multi_label and (targets or image.shows_none):  # an empty list says "none"
            labels[file.stem] = targets
        else:
            labels[file.stem] = targets[0] if targets else None
    write_json(staged.path / LABELS, {"classes": selection.classes, "labels": labels})


def _target(label: Label, index: int) -> object:
    if is_by_person(label.status):
        return index
    return {"label": index, "confidence": label.confidence, "attributes": {"status": label.status}}


def detect(source: Source) -> bool:
    if source.is_folder:
        return starts_with_text(source.path / LABELS) and detect(source.at(source.path / LABELS))
    return isinstance(source.json, dict) and isinstance(source.json.get("labels"), dict)


def read(source: Source) -> LabelSet:
    """Return the labels or the boxes of each image. One with a confidence is a model's."""
    source = source.at(source.path / LABELS) if source.is_folder else source
    classes = [str(name) for name in source.json.get("classes") or []]
    by_number: dict[float, str] = dict(enumerate(classes))
    data, manifest = source.folder / "data", source.manifest
    files = {path.rpartition(".")[0]: data / path for path in (scan(data).paths if data.is_dir() else [])}
    originals = {name.rpartition(".")[0]: path for name, path in manifest.images.items()}
    annotations = []
    for key, targets in source.json["labels"].items():
        file = files.get(key)
        original = manifest.converted.get(file.name) if file else None
        image = ImageReference(originals.get(key, key), file=file, original=original)
        for target in targets if isinstance(targets, list) else [targets]:
            fields = target if isinstance(target, dict) else {"label": target}
            label, confidence = fields["label"], fields.get("confidence")
            if label is None:
                continue
            if classes and label not in classes and is_number(str(label)):
                label = by_number[float(label)]
            status = status_of((fields.get("attributes") or {}).get("status"), confidence)
            score = None if confidence is None else numbers([confidence])[0]
            box = from_corner(fields["bounding_box"]) if "bounding_box" in fields else None
            annotations.append(Annotation(image, str(label), status, box, in_pixels=False, score=score))
            if box:
                annotations.append(Annotation(image, status=DONE))
    return LabelSet(annotations, classes)


FORMAT = Format(
    "FiftyOne",
    "Images and labels.json, as a classification dataset",
    write,
    copies=True,
    detect=detect,
    read=read,
)
