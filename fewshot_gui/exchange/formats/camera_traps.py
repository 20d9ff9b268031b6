"""COCO Camera Traps. A station is a location, and the empty class is category 0, `empty`."""

import numpy as np

from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import survey
from fewshot_gui.exchange.selection import ExportedImage, Label, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_json
from fewshot_gui.images import UnreadableImage, upright_size
from fewshot_gui.items import is_guess
from fewshot_gui.items.clocks import to_datetime
from fewshot_gui.items.paths import printable
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.items.stations import NO_STATION
from fewshot_gui.locations import folder_name
from fewshot_gui.project.queries.sightings import individuals


def write(selection: Selection, staged: Staged) -> None:
    empty_class, sequences = survey.empty_class(selection), survey.group_frames(selection)[1]
    empty = "empty" if empty_class is None else selection.classes[empty_class]
    ids = {name: number for number, name in enumerate(dict.fromkeys([empty, *selection.classes]))}
    selection.take(np.union1d(selection.rows, selection.snapshot.predictions.visit_answers.rows))
    frame_numbers = np.empty(len(sequences.order), np.int64)
    frame_numbers[sequences.order] = (
        np.arange(len(sequences.order)) - sequences.starts[sequences.number[sequences.order]]
    )
    images, annotations = [], []
    for image in selection:
        record = _image(image, sequences)
        if selection.snapshot.kind.has_sequences and sequences.is_grouped(image.row):
            number = int(sequences.number[image.row])
            record["seq_id"] = str(number + 1)
            record["seq_num_frames"] = len(sequences.frames(number))
            record["frame_num"] = int(frame_numbers[image.row])
        images.append(record | image.tag_record)
        for place, (name, fields) in enumerate(_annotations(selection, image, empty)):
            annotations.append(
                {
                    "id": f"{record['id']}#{place}",
                    "image_id": record["id"],
                    "category_id": ids[name],
                    **fields,
                }
            )
    dataset = {
        "info": {
            "version": "1.0",
            "description": printable(folder_name(selection.snapshot.folder)),
            "classes": selection.classes,
            "empty_class": None if empty_class is None else empty,
        },
        "categories": [{"id": number, "name": name if number else "empty"} for name, number in ids.items()],
        "images": images,
        "annotations": annotations,
    }
    write_json(staged.path, dataset)


def _image(image: ExportedImage, sequences: Sequences) -> dict[str, object]:
    path, station, time = printable(image.path), sequences.station[image.row], sequences.true_time(image.row)
    record: dict[str, object] = {"id": path, "file_name": path}
    if station != NO_STATION:
        record["location"] = printable(sequences.stations[station])
    if time is not None:
        record["datetime"] = str(to_datetime(time))
    try:
        record["width"], record["height"] = upright_size(image.file)
    except UnreadableImage:
        record["corrupt"] = True
    return record


def _annotations(
    selection: Selection, image: ExportedImage, empty: str
) -> list[tuple[str, dict[str, object]]]:
    """Return each class of a frame with its further fields. A named visit's class stands in for guesses."""
    visit = selection.visit_labels(image.row)
    labels = [label for label in image.labels if not (visit and is_guess(label.status))]
    if selection.multi_label and image.shows_none and empty not in image.statuses:
        labels = [Label(empty, "confirmed", None)]
    found: list[tuple[str, dict[str, object]]] = []
    for label in labels:
        score = {} if label.confidence is None else {"score": label.confidence}
        found.append((label.name, {"status": label.status, **score}))
    found += [(name, {"status": "confirmed", "sequence_level_annotation": True}) for name in visit]
    state, items = selection.pipeline.store.state, selection.pipeline.images.items
    for name, fields in found:
        (count,) = individuals(state, items, [image.row], [name])
        if count:
            fields["count"] = count
    return found


FORMAT = Format(
    "COCO Camera Traps",
    "One JSON file of images, locations, times and annotations",
    write,
    ".json",
    whole_images_only=True,
    options=(survey.STATION, survey.SHIFT, survey.EMPTY, survey.GAP),
)
