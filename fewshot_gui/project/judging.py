"""A project's verdicts on files that are not its items. Judging one adds nothing to memory or the cache."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewshot_gui.backbones import Cache
from fewshot_gui.backbones.ensemble import Ensemble
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import ACCEPTED, AUDIT, CONFIRMED
from fewshot_gui.prediction.training_set import Slots
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.features import FileFeatures
from fewshot_gui.project.inspector import InspectionExamples
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.results import Results
from fewshot_gui.storage.state import State

if TYPE_CHECKING:
    from fewshot_gui.prediction.judge import Judge


@dataclass(frozen=True)
class FileVerdict:
    """What a project says of one file."""

    status: str
    labels: Mapping[str, float] = field(default_factory=dict)  # the confidence by class, the likeliest first
    nearest: str | None = None
    confidence: float | None = None
    novelty: float | None = None
    captured: float | None = None
    is_private: bool = False
    problem: str | None = None  # why it cannot be read


def judge_of(results: Results, without: Slots | None = None) -> "Judge | None":
    """Return the judge of some results, perhaps fitted again without the answers to some images."""
    from fewshot_gui.prediction.judge import Judge

    fit, inspection = results.fit, results.inspection
    left_out = set() if without is None else set(without.tolist())
    if fit and without is not None and left_out:
        fit = results.predictor.fit_without(fit, without)
    if fit and results.normal_class is None:
        return Judge(fit, results.unknown_above)
    if fit is None or inspection is None or results.normal_class not in fit.classes.tolist():
        return None
    model = inspection.model
    if left_out:
        good, defects, false_alarms = inspection.examples
        good = tuple(slot for slot in good if slot not in left_out)
        defects = {slot: index for slot, index in defects.items() if slot not in left_out}
        fitted = inspection.surfaces.fit(InspectionExamples(good, defects, false_alarms))
        if fitted is None:
            return None
        model = fitted[0].with_threshold_below(inspection.bound)
    return Judge(fit, results.unknown_above, model, fit.classes.tolist().index(results.normal_class))


def require_judge(pipeline: Pipeline, results: Results) -> "Judge":
    judge = judge_of(results)
    if judge is None:
        which = "a class" if results.normal_class is None else repr(results.classes[results.normal_class])
        raise FewshotError(pipeline.problem or f"There is no classifier yet. Give {which} an example first.")
    return judge


class FileJudge(AbstractContextManager["FileJudge"]):
    """Judges as the project did when this was made. Once it is entered, any thread may call it."""

    def __init__(
        self, pipeline: Pipeline, answers: "Mapping[bytes, FileAnswers] | None", report: Report
    ) -> None:
        """`answers` outrank the model. By default they are the project's own."""
        if pipeline.kind.has_boxes or pipeline.kind.has_sequences:
            raise FewshotError(
                f"A project of {pipeline.kind.plural} cannot judge a file by itself. "
                "Sorting as files arrive needs a project of whole images."
            )
        pipeline.prepare_to_judge(report)
        results = pipeline.results()
        self.classes = results.classes
        self._judge = require_judge(pipeline, results)
        self._model = pipeline.model
        self._columns = results.fitted_classes
        self._surface = results.inspection.surfaces.trunk if results.inspection else None
        self._private = {class_.name for class_ in pipeline.images.classes if class_.is_private}
        self._answers = answers_by_digest(pipeline.store.state) if answers is None else answers
        self.normal = None if results.normal_class is None else results.classes[results.normal_class]
        self.has_private = bool(self._private) or any(answer.is_private for answer in self._answers.values())
        features = self._judge.fit.features
        self._features = FileFeatures(features.features.names, pipeline.metadata) if features else None

    def __enter__(self) -> "FileJudge":
        self._ensemble = Ensemble(self._model, Cache(), ignore)
        return self

    def __exit__(self, *_: object) -> None:
        self._ensemble.close()

    def __call__(self, file: Path, data: bytes, content: bytes) -> FileVerdict:
        """Return the verdict on a file's bytes, whose digest is `content`. Raises `UnreadableImage`."""
        import torch

        decoded = self._model.decode(data)
        embeddings = self._ensemble.embed(decoded.image).astype(np.float16)  # as the cache rounds them
        tokens = (
            torch.from_numpy(self._surface(self._surface.decode(data))).float() if self._surface else None
        )
        with torch.no_grad():
            views = torch.from_numpy(embeddings).view(self._model.framing.views, -1)
            values = torch.tensor(self._features(file)) if self._features else None
            verdict = self._judge(views, tokens, values)
        probabilities = verdict.probabilities.tolist()
        order = verdict.probabilities.argsort(descending=True).tolist()
        labels = {
            self._columns[column]: probabilities[column] for column in order if verdict.predicted[column]
        }
        nearest, status = self._columns[order[0]], "predicted" if labels else "unknown"

        answer = self._answers.get(content)
        if answer and answer.status:
            status, labels = answer.status, dict.fromkeys(answer.yes, 1.0)
        elif answer:
            labels = {name: value for name, value in labels.items() if name not in answer.no}
            status = "predicted" if labels else "unknown"
        is_private = bool(answer and answer.is_private) or not self._private.isdisjoint(labels or [nearest])
        confidence = None if nearest == self.normal else probabilities[order[0]]  # that has only a rank
        novelty = float(verdict.novelty)
        return FileVerdict(status, labels, nearest, confidence, novelty, decoded.captured, is_private)


@dataclass
class FileAnswers:
    """What a person has said of one picture. It outranks the model."""

    status: str = ""  # of its labels, if it has any
    yes: list[str] = field(default_factory=list)
    no: list[str] = field(default_factory=list)
    is_private: bool = False  # by a tag or a class, also one that was given before the picture was replaced


def answers_by_digest(state: State) -> dict[bytes, FileAnswers]:
    """Return the answers about whole images, less those about a picture that another has replaced."""
    found: defaultdict[bytes, FileAnswers] = defaultdict(FileAnswers)
    for image in state.images.values():
        content = image.digest or b""
        for answer in state.answers.get(image.id, {}).values():
            if answer.yes and state.classes[answer.class_id].is_private:
                found[content].is_private = True
            if not image.shows(answer.revision) or answer.visit is not None:
                continue
            name = state.classes[answer.class_id].name
            if answer.yes:
                found[content].status = ACCEPTED if answer.origin == AUDIT else CONFIRMED
                found[content].yes.append(name)
            else:
                found[content].no.append(name)
        if any(state.tags[tag].is_private for tag in state.tagged.get(image.id, ())):
            found[content].is_private = True
    return dict(found)
