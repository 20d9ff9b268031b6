"""Small copies of a project's examples, which keep it working when their files are gone."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from fewshot_gui.backbones import Model
from fewshot_gui.images import UnreadableImage, decode, digest, read_file
from fewshot_gui.items import Image
from fewshot_gui.project.answer_table import AnswerTable
from fewshot_gui.storage.state import State

_MOST_PER_CLASS = 100
_KEPT_WHOLE = 100_000  # bytes
_SHORT_SIDE = 448  # more than any shipped model takes in
_MOST_SHORT_SIDE = 1024


def uncopied(state: State, answers: AnswerTable) -> list[Image]:
    """Return the examples that should have a copy and have none: so many for each class's yes, and its no."""
    examples = answers.examples
    kinds = 2 * examples["class_id"] + examples["yes"]
    copied = np.isin(examples["item"], np.fromiter(state.copies, np.int64))
    room = _MOST_PER_CLASS - np.bincount(kinds, copied).astype(int)
    open_kinds = np.unique(kinds[~copied & (room[kinds] > 0)])
    wanted = (examples[~copied & (kinds == kind)][: room[kind]] for kind in open_kinds)
    rows = dict(each for own in wanted for each in own[["item", "row"]].tolist())
    return [
        state.images[item]._replace(paths=(answers.example(item, row).path,)) for item, row in rows.items()
    ]


def make_copies(folder: Path, images: list[Image], model: Model) -> dict[int, bytes]:
    """By image id. Leaves out a file that cannot be read, or is no longer the one that was labelled."""
    copies = {}
    for image in images:
        with suppress(UnreadableImage):
            data = read_file(folder / image.paths[0])
            if digest(data) == image.digest:
                copies[image.id] = reduced(data, model)
    return copies


def reduced(data: bytes, model: Model) -> bytes:
    """With the detail that the model's region and tiles need, up to a limit."""
    side = min(max(_SHORT_SIDE, model.framing.least_side(model.card.size)), _MOST_SHORT_SIDE)
    decoded = decode(data, side, model.framing.display)
    return data if len(data) <= _KEPT_WHOLE else decoded.small_copy(side)
