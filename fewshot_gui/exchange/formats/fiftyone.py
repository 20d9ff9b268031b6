"""FiftyOne's image classification dataset: `data/`, and `labels.json` keyed by name without suffix."""

from pathlib import Path
from typing import Any

from fewshot_gui.exchange.annotations import Annotation, LabelSet
from fewshot_gui.exchange.cells import is_number
from fewshot_gui.exchange.copying import ImageCopier
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.manifest import Manifest
from fewshot_gui.exchange.selection import Label, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_json
from fewshot_gui.images import scan
from fewshot_gui.items import is_by_person

LABELS = "labels.json"


def write(selection: Selection, staged: Staged) -> None:
    copier = ImageCopier(selection)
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
    copier.manifest.others = [LABELS]
    copier.manifest.write(staged.path)


def _target(label: Label, index: int) -> object:
    if is_by_person(label.status):
        return index
    return {"label": index, "confidence": label.confidence, "attributes": {"status": label.status}}


def read(dataset: Any, root: Path) -> LabelSet:
    classes = [str(name) for name in dataset.get("classes") or []]
    by_index: dict[float, str] = dict(enumerate(classes))
    manifest = Manifest.read(root)
    paths = scan(root / "data").paths if (root / "data").is_dir() else []
    files = {path.rpartition(".")[0]: root / "data" / path for path in paths}
    originals = {name.rpartition(".")[0]: path for name, path in manifest.images.items()}
    annotations = []
    for key, targets in dataset["labels"].items():
        for target in targets if isinstance(targets, list) else [targets]:
            fields = target if isinstance(target, dict) else {"label": target}
            if (label := fields["label"]) is None:
                continue
            if classes and label not in classes and is_number(str(label)):
                label = by_index[float(label)]
            status = (fields.get("attributes") or {}).get("status")
            status = status if status in ("accepted", "predicted") else "confirmed"
            file = files.get(key)
            original = manifest.converted.get(file.name) if file else None
            annotations.append(Annotation(originals.get(key, key), str(label), status, file, original))
    return LabelSet(annotations, classes)


FORMAT = Format("FiftyOne", "Images and labels.json, as a classification dataset", write, copies=True)
