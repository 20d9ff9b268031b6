"""The requests that store a person's answers. None replaces several earlier answers without being told to."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fewshot_gui.engine.requests import Edit
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import scan
from fewshot_gui.progress import Report
from fewshot_gui.project import Picture, Workspace
from fewshot_gui.project.labelling import give_answers

Images = Collection[str | Picture]
OnConflict = Literal["ask", "keep", "replace"]


@dataclass(frozen=True)
class Answered:
    """The outcome of `Answer` or `ToggleAnswer`."""

    stored: bool  # False: there are conflicts, so nothing was changed until the user chooses
    changed: bool  # False also if the project held these answers already
    images: int
    conflicts: int  # earlier answers of a person that the new ones contradict
    yes: bool  # whether any answer was a yes
    unreadable: tuple[str, ...]  # a message for each file that was skipped


@dataclass(frozen=True)
class Answer(Edit[Answered]):
    """Says yes or no to classes for images, as one undo step. Running it twice changes nothing more."""

    yes: Mapping[str, Images] = field(default_factory=dict)
    no: Mapping[str, Images] = field(default_factory=dict)
    folders: Collection[tuple[str, Path]] = ()  # yes to a class for every image in a folder
    on_conflict: OnConflict = "ask"  # a correction of a single image is never asked about
    title: str = ""  # of the undo step

    def run(self, workspace: Workspace, report: Report) -> Answered:
        yes = {name: list(paths) for name, paths in self.yes.items() if paths}
        for name, folder in self.folders:
            if not (found := scan(folder).paths):
                raise FewshotError(f"{folder} holds no images, so it gives no examples.")
            yes.setdefault(name, []).extend(str(folder / path) for path in found)
        unreadable: list[str] = []
        try:
            with workspace.edit(self.title) as edit:
                keep, catalog = self.on_conflict == "keep", workspace.indexer.catalog
                tally = give_answers(
                    edit, catalog, yes, self.no, keep_earlier=keep, on_unreadable=unreadable.append
                )
                count, conflicts, changed = len(tally.answered), tally.conflicts, any(edit.changes())
                if conflicts and self.on_conflict == "ask" and count > 1:
                    raise _Conflict
        except _Conflict:
            return Answered(False, False, count, len(conflicts), bool(yes), ())
        return Answered(True, changed, count, len(conflicts), bool(yes), tuple(unreadable))


@dataclass(frozen=True)
class ToggleAnswer(Edit[Answered]):
    """Says yes to a class, or no if all the images are examples of it already.

    The engine decides which, since a key may be pressed before the window has seen the last one's effect.
    """

    name: str
    paths: Collection[str]
    on_conflict: OnConflict = "ask"

    def run(self, workspace: Workspace, report: Report) -> Answered:
        given = {self.name: self.paths}
        reply = Answer(yes=given, on_conflict=self.on_conflict).run(workspace, report)
        if reply.changed or reply.conflicts:
            return reply
        return Answer(no=given, on_conflict=self.on_conflict).run(workspace, report)


class _Conflict(Exception):
    """Rolls the edit back."""
