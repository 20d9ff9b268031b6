"""The requests that store a person's answers. They replace several earlier answers only when told to."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fewshot_gui.engine.requests import EditRequest
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import scan
from fewshot_gui.progress import Report
from fewshot_gui.project import Picture
from fewshot_gui.project.edits.answers import Answered, OnConflict, answer_or_ask
from fewshot_gui.project.pipeline import Pipeline

Images = Collection[str | Picture]


@dataclass(frozen=True)
class StoreAnswers(EditRequest[Answered]):
    """Says yes or no to classes for images, as one undo step. Running it twice changes nothing more."""

    yes: Mapping[str, Images] = field(default_factory=dict)
    no: Mapping[str, Images] = field(default_factory=dict)
    folders: Collection[tuple[str, Path]] = ()  # yes to a class for every image in a folder
    on_conflict: OnConflict = "ask"
    title: str = ""  # of the undo step

    def run(self, pipeline: Pipeline, report: Report) -> Answered:
        yes = {name: list(paths) for name, paths in self.yes.items() if paths}
        for name, folder in self.folders:
            if not (found := scan(folder).paths):
                raise FewshotError(f"{folder} holds no images, so it gives no examples.")
            yes.setdefault(name, []).extend(str(folder / path) for path in found)
        return answer_or_ask(pipeline, yes, self.no, self.on_conflict, self.title)


@dataclass(frozen=True)
class ToggleAnswer(EditRequest[Answered]):
    """Says yes to a class, or no if all the images are examples of it already.

    The engine decides which, since a key may be pressed before the window has seen the last one's effect.
    """

    name: str
    paths: Collection[str]
    on_conflict: OnConflict = "ask"

    def run(self, pipeline: Pipeline, report: Report) -> Answered:
        given = {self.name: self.paths}
        reply = StoreAnswers(yes=given, on_conflict=self.on_conflict).run(pipeline, report)
        if reply.changed or reply.conflicts:
            return reply
        return StoreAnswers(no=given, on_conflict=self.on_conflict).run(pipeline, report)
