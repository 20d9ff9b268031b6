"""Finding another project's images in this one: by content, and then by path."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.images import Display, LeftOut, UnreadableImage, decode, read_file
from fewshot_gui.items import Image
from fewshot_gui.progress import Report
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import Target
from fewshot_gui.storage.state import State
from fewshot_gui.storage.store import Store

_SIDE = 32  # pixels, at which two files are compared
_MOST_DIFFERENCE = 16  # grey levels, in any pixel: a small animal changes few of them


class ImagePair(NamedTuple):
    theirs: Image
    mine: Target
    differs: bool = False  # the files have the same path, but other bytes


def pair_images(pipeline: Pipeline, other: Store, report: Report) -> tuple[list[ImagePair], list[LeftOut]]:
    """Return the pairs for the other project's answered images, and why the rest have none."""
    items, state = pipeline.images.files, pipeline.store.state
    images = _with_work(other.state)
    at_paths = {
        image.id: [row for row in map(items.row, image.paths) if row is not None and items.present[row]]
        for image in images
    }
    items.hash_files([row for rows in at_paths.values() for row in rows], report)
    holding = items.rows_holding(image.digest for image in images if image.digest)
    if not all(holding.values()):
        items.hash_files(items.unidentified().tolist(), report)
        holding = items.rows_holding(holding)

    pairs, by_path, unmatched = [], [], []
    for image in images:
        stored = state.images.get(state.image_with.get(image.digest, 0))
        # A file of mine that they know as another picture is not this one.
        free = [row for row in at_paths[image.id] if items.digest(row) not in other.state.image_with]
        rows = holding.get(image.digest or b"")
        if rows:
            pairs.append(ImagePair(image, Target(items.paths[rows[0]], image.digest)))
        elif stored:  # missing here, or from outside the folder
            pairs.append(ImagePair(image, Target(stored.paths[0], image.digest)))
        elif image.outside_path and image.id in other.state.copies:
            pairs.append(ImagePair(image, Target(image.outside_path, image.digest, other.copy(image.id))))
        elif free:
            target = Target(items.paths[free[0]], items.digest(free[0]))
            by_path.append(ImagePair(image, target, differs=bool(image.digest and target.digest)))
        else:
            unmatched.append(LeftOut(image.paths[0], "no image in the folder has the same content"))

    # Cameras reuse names. Their project has copies of some examples, which speak for those that it lacks.
    alike = {pair: _looks_alike(pipeline, other, pair) for pair in by_path if pair.differs}
    verdicts = list(alike.values())
    usually = verdicts.count(True) >= max(9 * verdicts.count(False), 1)
    for pair in by_path:
        if alike.get(pair, True) or (alike[pair] is None and usually):
            pairs.append(pair)
        else:
            unmatched.append(LeftOut(pair.mine.path, "the file of this name here is another picture"))
    return pairs, unmatched


def _with_work(state: State) -> list[Image]:
    """Return the images with an answer or a tag, and those whose objects a person has deleted or finished."""
    answered = {image.id for image in state.answered_images()}
    noted = state.done.keys() | state.deleted_boxes.keys() | state.detected_images.keys()
    return [state.images[id] for id in sorted(answered | noted | state.visit_fields.keys())]


def _looks_alike(pipeline: Pipeline, other: Store, pair: ImagePair) -> bool | None:
    """Return whether two files show one picture, as after resizing it. None if that is not known."""
    stored = pipeline.store.state.images.get(pipeline.store.state.image_with.get(pair.mine.digest, 0))
    if pair.mine.digest in pair.theirs.earlier or (stored and pair.theirs.digest in stored.earlier):
        return True
    if pipeline.kind.has_sequences or other.state.camera_traps:
        return False  # all of a fixed camera's frames look alike
    if pair.theirs.id not in other.state.copies:
        return None
    try:
        files = read_file(pipeline.images.items.folder / pair.mine.path), other.copy(pair.theirs.id)
        mine, theirs = (_sketch(data, other.state.framing.display) for data in files)
    except UnreadableImage:
        return None
    return bool(np.abs(mine - theirs).max() <= _MOST_DIFFERENCE)


def _sketch(data: bytes, display: Display) -> NDArray[np.float64]:
    return np.asarray(decode(data, 8 * _SIDE, display).image.resize((_SIDE, _SIDE)), float)
