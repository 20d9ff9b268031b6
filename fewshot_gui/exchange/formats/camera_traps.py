"""COCO Camera Traps. A subfolder is a location, and category 0 is `empty`."""

from fewshot_gui.exchange.selection import Item, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import printable, write_json
from fewshot_gui.images import UnreadableImage, upright_size


def write(selection: Selection, staged: Staged) -> None:
    empty = next((name for name in selection.classes if name.casefold() == "empty"), "empty")
    others = [name for name in selection.classes if name != empty]
    ids = {name: number for number, name in enumerate([empty, *others])}
    images, annotations = [], []
    for item in selection:
        images.append(_image(item))
        if item.label is not None:
            path = printable(item.path)
            annotation = {"id": f"{path}#0", "image_id": path, "category_id": ids[item.label]}
            score = {} if item.confidence is None else {"score": item.confidence}
            annotations.append({**annotation, "status": item.status, **score})
    dataset = {
        "info": {"version": "1.0", "description": printable(selection.snapshot.folder.name)},
        "categories": [{"id": number, "name": name if number else "empty"} for name, number in ids.items()],
        "images": images,
        "annotations": annotations,
    }
    write_json(staged.path, dataset)


def _image(item: Item) -> dict[str, object]:
    path = printable(item.path)
    image: dict[str, object] = {"id": path, "file_name": path, "location": path.rpartition("/")[0] or "."}
    if item.captured:
        image["datetime"] = str(item.captured)
    try:
        image["width"], image["height"] = upright_size(item.file)
    except UnreadableImage:
        image["corrupt"] = True
    return image
