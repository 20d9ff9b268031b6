"""A clip as one row of an export, for the formats that list files and not frames."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from fewshot_gui.exchange.selection import ExportedImage, Label, Selection
from fewshot_gui.items import PREDICTED, is_by_person, is_known
from fewshot_gui.items.paths import split_frame_path, stored_file


def by_file(images: Iterable[ExportedImage]) -> Iterator[list[ExportedImage]]:
    """Yield each still alone, and each clip's frames in order of time. The images come in order of path."""
    for _, frames in groupby(images, lambda image: split_frame_path(image.path)[0]):
        yield sorted(frames, key=lambda frame: split_frame_path(frame.path)[1] or 0)


def whole_files(selection: Selection) -> Iterator[ExportedImage]:
    """Yield the selection's stills, and one row for each of its clips.

    A label is only as sure as it is of each frame, since importing it would give it to them all.
    """
    snapshot = selection.snapshot
    blank = []
    if snapshot.kind.has_sequences and snapshot.empty_class is not None:
        blank.append(selection.classes[snapshot.empty_class])
    if snapshot.inspection:
        blank.append(selection.classes[snapshot.inspection.normal])
    for frames in by_file(selection):
        file = as_one_file(selection, frames, blank)
        is_whole = len(frames) >= len(snapshot.listing.paths.frames_of(file.path))
        labels = [_of_every_frame(label, frames, is_whole=is_whole) for label in file.labels]
        named = dict.fromkeys(name for frame in frames for name in selection.visit_labels(frame.row))
        if not (named and selection.options.has_guesses):
            yield replace(file, labels=tuple(labels))
            continue
        # The file shows what a person said of its visit, unless it is a still that the model is sure of.
        if file.path != frames[0].path or not labels:
            own = [label for label in labels if label.name not in blank and label.name not in named]
            labels = [*(Label(name, PREDICTED, None) for name in named), *own]
        visit = str(snapshot.sequences.number[file.row])
        yield replace(file, labels=tuple(labels), visits=dict.fromkeys(named, visit))


def as_one_file(
    selection: Selection, frames: Sequence[ExportedImage], blank: Collection[str]
) -> ExportedImage:
    """Return a clip with every class that a frame of it has, or a still as it is.

    A clip is of a `blank` class only if all of its frames are. Where there is such a class, a known species
    outranks guesses at others, and otherwise the surest guess stands alone, as on a visit's tile.
    """
    path, seconds = split_frame_path(frames[0].path)
    if seconds is None:
        return frames[0]
    labels = sorted((label for frame in frames for label in frame.labels), key=sureness)
    surest = {label.name: label for label in labels if label.name not in blank}
    shown = sorted(surest.values(), key=sureness, reverse=True)
    if blank and shown:
        shown = [label for label in shown if is_known(label.status)] or shown[:1]
    is_whole = len(frames) == len(selection.snapshot.listing.paths.frames_of(path))
    if not shown and is_whole and all(frame.labels for frame in frames):
        shown = labels[:1]
    return replace(
        frames[0],
        path=path,
        file=stored_file(frames[0].file),
        changed=any(frame.changed for frame in frames),
        labels=tuple(shown),
        tags={name: any(frame.tags[name] for frame in frames) for name in frames[0].tags},
    )


def _of_every_frame(label: Label, frames: Sequence[ExportedImage], *, is_whole: bool) -> Label:
    """Return a clip's label with the status that it has as a claim about each frame."""
    on_frames = [next((own for own in frame.labels if own.name == label.name), None) for frame in frames]
    if None in on_frames or not is_whole:
        return label._replace(status=PREDICTED)
    return min(filter(None, on_frames), key=sureness)


def sureness(label: Label) -> tuple[bool, bool, float]:
    return is_by_person(label.status), is_known(label.status), label.confidence or 0
