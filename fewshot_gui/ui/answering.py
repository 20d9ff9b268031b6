"""What the user does to images in a project with several labels an image: say yes or no to each class."""

from collections.abc import Mapping

import numpy as np

from fewshot_gui.project.snapshot import Mark
from fewshot_gui.ui.engine.edits import answer_classes, toggle_class
from fewshot_gui.ui.engine.messages import PathsAt, Rows
from fewshot_gui.ui.state.live import LiveProject
from fewshot_gui.ui.words import count


def toggle(live: LiveProject, name: str) -> None:
    """Yes for the selected images, or no if all of them have a person's yes. The selection stays."""
    paths = PathsAt(live.snapshot.listing.paths, live.selection.rows)

    def report(yes: bool) -> None:
        live.say_with_effect(_in_words(name, len(paths), yes=yes))

    live.edit(toggle_class, paths, name, done=report)  # the engine decides: a key may outrun the snapshot


def answer(live: LiveProject, name: str, *, yes: bool) -> None:
    """For the selected images, and that class alone."""
    rows = live.selection.rows
    _send(live, _in_words(name, len(rows), yes=yes), *(({name: rows}, {}) if yes else ({}, {name: rows})))


def confirm_as_shown(live: LiveProject, rows: Rows) -> None:
    """Yes to each class that is shown for an image, and no to each that the model has ruled out."""
    snapshot = live.snapshot
    marks, edited = snapshot.verdicts.marks[rows], np.isin(rows, list(snapshot.edited))[:, None]
    yes = np.isin(marks, (Mark.PREDICTED, Mark.ACCEPTED)) | (edited & (marks == Mark.CONFIRMED))
    no = (marks == Mark.ABSENT) | (edited & (marks == Mark.REJECTED))
    if changed := np.count_nonzero((yes | no).any(1)):
        by_class = (
            {each.name: rows[mask[:, bin]] for bin, each in enumerate(snapshot.bins) if mask[:, bin].any()}
            for mask in (yes, no)
        )
        _send(live, f"Confirmed {count(int(changed), 'image')} as shown", *by_class)
    elif (marks == Mark.PENDING).all():
        live.say("There is no prediction to confirm. Press a class's key, or type its name.")


def _in_words(name: str, images: int, *, yes: bool) -> str:
    return f"{'Yes' if yes else 'No'} to {name} for {count(images, 'image')}"


def _send(live: LiveProject, said: str, yes: Mapping[str, Rows], no: Mapping[str, Rows]) -> None:
    paths = live.snapshot.listing.paths
    answers = ({name: PathsAt(paths, rows) for name, rows in each.items()} for each in (yes, no))
    live.edit(answer_classes, said, *answers, done=lambda _: live.say_with_effect(said))
