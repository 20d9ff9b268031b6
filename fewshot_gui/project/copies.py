"""Small copies of a project's examples, which keep it working when their files are gone."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from fewshot_gui.backbones import Model
from fewshot_gui.images import UnreadableImage, decode, digest, read_file
from fewshot_gui.items import Image
from fewshot_gui.project.marks import Marks
from fewshot_gui.storage.state import State

_MOST_PER_CLASS = 100
_KEPT_WHOLE = 100_000  # bytes
_SHORT_SIDE = 448  # more than any shipped model takes in
_MOST_SHORT_SIDE = 1024


def uncopied(state: State, marks: Marks) -> list[Image]:
    """The examples that should have a copy and have none."""
    answers = {
        image: [(label.class_id, label.status) for label in labels]
        for image, (labels, _) in marks.examples.items()
    }
    counts = Counter(each for image, own in answers.items() if image in state.copies for each in own)
    wanted = []
    for image, own in answers.items():
        if image not in state.copies and any(counts[each] < _MOST_PER_CLASS for each in own):
            counts.update(own)
            wanted.append(state.images[image]._replace(path=marks.examples[image][1].path))
    return wanted


def make_copies(folder: Path, images: list[Image], model: Model) -> dict[int, bytes]:
    """By image id. Leaves out a file that cannot be read, or is no longer the one that was labelled."""
    copies = {}
    for image in images:
        with suppress(UnreadableImage):
            data = read_file(folder / image.path)
            if digest(data) == image.digest:
                copies[image.id] = reduced(data, model)
    return copies


def reduced(data: bytes, model: Model) -> bytes:
    """With the detail that the model's region and tiles need, up to a limit."""
    side = min(max(_SHORT_SIDE, model.framing.least_side(model.card.size)), _MOST_SHORT_SIDE)
    decoded = decode(data, side, model.framing.display)
    return data if len(data) <= _KEPT_WHOLE else decoded.small_copy(side)
