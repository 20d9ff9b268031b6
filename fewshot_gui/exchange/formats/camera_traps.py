"""COCO Camera Traps. A subfolder is a location, and category 0 is `empty`."""

from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.selection import ExportedImage, Label, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import printable, write_json
from fewshot_gui.images import UnreadableImage, upright_size
from fewshot_gui.locations import folder_name


def write(selection: Selection, staged: Staged) -> None:
    empty = next((name for name in selection.classes if name.casefold() == "empty"), "empty")
    others = [name for name in selection.classes if name != empty]
    ids = {name: number for number, name in enumerate([empty, *others])}
    images, annotations = [], []
    for item in selection:
        images.append(_image(item))
        said_empty = selection.multi_label and item.shows_none and empty not in item.statuses
        path = printable(item.path)
        for number, each in enumerate([Label(empty, "confirmed", None)] if said_empty else item.labels):
            annotation = {"id": f"{path}#{number}", "image_id": path, "category_id": ids[each.name]}
            score = {} if each.confidence is None else {"score": each.confidence}
            annotations.append({**annotation, "status": each.status, **score})
    dataset = {
        "info": {
            "version": "1.0",
            "description": printable(folder_name(selection.snapshot.folder)),
            "classes": selection.classes,
        },
        "categories": [{"id": number, "name": name if number else "empty"} for name, number in ids.items()],
        "images": images,
        "annotations": annotations,
    }
    write_json(staged.path, dataset)


def _image(item: ExportedImage) -> dict[str, object]:
    path = printable(item.path)
    image: dict[str, object] = {"id": path, "file_name": path, "location": path.rpartition("/")[0] or "."}
    if item.captured:
        image["datetime"] = str(item.captured)
    try:
        image["width"], image["height"] = upright_size(item.file)
    except UnreadableImage:
        image["corrupt"] = True
    return image | item.tag_record


FORMAT = Format(
    "COCO Camera Traps",
    "One JSON file of images, locations, times and annotations",
    write,
    ".json",
    whole_images_only=True,
)
