"""Finding another project's images in this one: by content, and then by path."""

from typing import NamedTuple

from fewshot_gui.exchange.reading.matching import Matcher
from fewshot_gui.images import LeftOut
from fewshot_gui.items import Image
from fewshot_gui.progress import Report
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import Target
from fewshot_gui.storage.state import State
from fewshot_gui.storage.store import Store


class ImagePair(NamedTuple):
    theirs: Image
    mine: Target
    differs: bool = False  # the files have the same path, but other bytes
    is_unverified: bool = False  # and nothing says whether they show one picture


def pair_images(pipeline: Pipeline, other: Store, report: Report) -> tuple[list[ImagePair], list[LeftOut]]:
    """Return the pairs for the other project's answered images, and why the rest have none."""
    files, state = pipeline.images.files, pipeline.store.state
    images = _with_work(other.state)
    pairs, by_path, unmatched = [], [], []
    for image, (rows, at_paths) in zip(images, Matcher(files).find_stored(images, report), strict=True):
        stored = state.images.get(state.image_with.get(image.digest, 0))
        # A file of mine that they know as another picture is not this one.
        free = [row for row in at_paths if files.digest(row) not in other.state.image_with]
        if rows:
            pairs.append(ImagePair(image, Target(files.paths[rows[0]], image.digest)))
        elif stored:  # missing here, or from outside the folder
            pairs.append(ImagePair(image, Target(stored.paths[0], image.digest)))
        elif image.outside_path and image.id in other.state.copies:
            pairs.append(ImagePair(image, Target(image.outside_path, image.digest, other.copy(image.id))))
        elif free:
            target = Target(files.paths[free[0]], files.digest(free[0]))
            by_path.append(ImagePair(image, target, differs=bool(image.digest and target.digest)))
        else:
            unmatched.append(LeftOut(image.paths[0], "no image in the folder has the same content"))

    # Cameras reuse names. An older project has copies of some examples, which speak for the rest.
    alike = {pair: _looks_alike(pipeline, other, pair) for pair in by_path if pair.differs}
    verdicts = list(alike.values())
    usually = verdicts.count(True) >= max(9 * verdicts.count(False), 1)
    for pair in by_path:
        if alike.get(pair, True):
            pairs.append(pair)
        elif alike[pair] is None and usually:
            pairs.append(pair._replace(is_unverified=True))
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
    state, images = pipeline.store.state, pipeline.images
    stored = state.images.get(state.image_with.get(pair.mine.digest, 0))
    is_edit = pair.mine.digest in pair.theirs.earlier or (stored and pair.theirs.digest in stored.earlier)
    if (pipeline.kind.has_sequences or other.state.camera_traps) and not is_edit:
        return False  # all of a fixed camera's frames look alike
    row = images.files.row(pair.mine.path)
    return None if row is None else images.signatures.is_same_picture(other, pair.theirs, images.files, row)
