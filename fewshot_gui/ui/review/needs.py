"""What a person may need from checking. Each need says what it costs, and picks its questions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QDoubleSpinBox, QWidget

from fewshot_gui.engine.calls import Call
from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items import Rows, counted
from fewshot_gui.items.audit import DEFAULT_TARGET, OPEN, Audit
from fewshot_gui.items.predictions import fully_answered, is_open
from fewshot_gui.items.questions import IMAGE_ROUND, SAMPLE_ROUND, AuditForecast, Question
from fewshot_gui.ui.dialogs.job import JobDialog
from fewshot_gui.ui.formatting import duration
from fewshot_gui.ui.requirements import FINDER, NOTHING
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ImageRound, ProjectState
from fewshot_gui.ui.widgets import DropDown, TextLabel

ROUND = 20  # questions for a better model
_SECONDS_PER_QUESTION = 3.0
_SECONDS_PER_ITEM = 1.5  # when many are answered by the page
_SECONDS_PER_IMAGE = 30.0  # whose boxes are corrected
_SUGGESTED_IMAGES = 5
_NOTHING_LEFT = "Everything has an answer."

Ask = Callable[[list[Question]], None]


class Need(QObject):
    """One reason to check. By default it asks a fixed list of questions, and stores the answers as labels."""

    title = ""
    summary = ""
    requires = NOTHING
    is_random = False  # if so, every question is asked, and nothing on screen may tell the prediction
    can_go_back = True  # Undo shows the last question again

    forecasted = Signal(str, bool)  # what it would cost and True, or why it cannot start and False

    def __init__(self, project: ProjectState, parent: QObject) -> None:
        super().__init__(parent)
        self.project = project
        self.options: list[QWidget] = []  # shown beside the cost

    def forecast(self) -> None:
        """Emit `forecasted`, now or when the engine has replied."""
        raise NotImplementedError

    def start(self, ask: Ask) -> None:
        """Call `ask` with the questions that are fixed from the start, if any."""
        ask([])

    def more(self, size: int, skipped: Rows, unanswered: Sequence[Question]) -> Call[list[Question]] | None:
        """Return the query for further questions, or None. A page holds up to `size` images."""
        return None

    def progress(self, answered: int, fixed: int) -> tuple[int, int]:
        """Return how much is done and how much is left, after so many of the `fixed` questions."""
        return answered, fixed - answered

    def describe_left(self, left: int) -> str:
        return f"{left:,} to go"

    def store(self, question: Question, answers: Mapping[str, bool]) -> Call[Any] | None:
        """Return the edit that stores one image's yeses and noes, by class. There are none after a skip."""
        if question.is_visit and answers:
            (name,) = answers
            return edits.label_sequences(self.project.shown(question.rows), name)
        paths = self.project.paths_at(question.rows)
        yes = {name: paths for name, is_yes in answers.items() if is_yes}
        no = {name: paths for name, is_yes in answers.items() if not is_yes}
        return edits.answer(yes, no, on_conflict="replace") if answers else None

    def is_met_by(self, reply: object) -> bool:
        """Return whether the reply to an answer makes the other questions unnecessary."""
        return False

    def conclude(self, show: Callable[[str], None]) -> None:
        """Call `show` with what the answers have achieved."""
        raise NotImplementedError


class BetterModel(Need):
    title = "A better model"
    summary = "Name the ones that teach the model most. This also finds kinds that have no class yet."

    _classes_before = _skipped = _questions = 0

    def forecast(self) -> None:
        questions = self._round_size()
        self.forecasted.emit(_cost(questions) if questions else _NOTHING_LEFT, questions > 0)

    def start(self, ask: Ask) -> None:
        self._classes_before = len(self.project.snapshot.classes)
        self._skipped = 0
        self._questions = self._round_size()
        ask([])

    def more(self, size: int, skipped: Rows, unanswered: Sequence[Question]) -> Call[list[Question]]:
        return queries.single_questions(skipped, unanswered)

    def progress(self, answered: int, fixed: int) -> tuple[int, int]:
        return answered, self._questions - answered

    def store(self, question: Question, answers: Mapping[str, bool]) -> Call[Any] | None:
        if not answers:
            self._skipped += 1
        return super().store(question, answers)

    def conclude(self, show: Callable[[str], None]) -> None:
        project = self.project
        new, skipped = len(project.snapshot.classes) - self._classes_before, self._skipped
        project.has_met_all_kinds = new <= 0 and skipped <= 0
        if new > 0:
            found = counted(new, "new class")
            show(f"You started {found}, so more kinds may be waiting. Another round would find them.")
        elif skipped > 0:
            show(f"You skipped {skipped:,}. If those are of a new kind, type a name for it next time.")
        else:
            show("The model has learned from your answers, and they turned up no new kind.")

    def _round_size(self) -> int:
        snapshot = self.project.snapshot
        if not snapshot.kind.has_sequences or snapshot.multi_label:
            return min(ROUND, self.project.counts.open)
        return min(ROUND, len(np.unique(snapshot.sequences.number[is_open(snapshot.predictions)])))


class StatedAccuracy(Need):
    title = "A stated accuracy"
    summary = (
        "Name some that are picked at random. If enough agree with the model, its sure guesses are accepted."
    )
    is_random = True
    can_go_back = False  # the audit has counted the answer

    def __init__(self, project: ProjectState, parent: QObject) -> None:
        super().__init__(project, parent)
        self.target = QDoubleSpinBox(decimals=1, minimum=50, maximum=99.9, suffix=" %")
        self.target.setValue(100 * DEFAULT_TARGET)
        self.target.setAccessibleName("Share that must be right")
        self.label = DropDown()
        self.label.setMaximumWidth(220)
        self.label.setAccessibleName("Class")
        self.options = [TextLabel("At least"), self.target, TextLabel("right, of"), self.label]
        self._forecasting = LatestCall(project, self, self._on_forecast, self._on_refusal)
        self.target.valueChanged.connect(self.forecast)
        self.label.activated.connect(self.forecast)
        project.watch({"classes"}, self._list_classes)
        self._list_classes()
        project.send(queries.open_audit(), self._choose_open_claim)

    def forecast(self) -> None:
        if self.project.snapshot.is_taught and self.project.counts.open:
            self._forecasting.send(queries.forecast_audit(*self._claim()))
        else:
            self._on_refusal("Start some classes first." if self.project.counts.open else _NOTHING_LEFT)

    def start(self, ask: Ask) -> None:
        JobDialog(self.project, "Drawing", edits.audit_questions(*self._claim()), ask)

    def describe_left(self, left: int) -> str:
        return f"At most {left:,} to go. A skip counts as wrong."

    def store(self, question: Question, answers: Mapping[str, bool]) -> Call[Audit]:
        path = next(iter(self.project.paths_at(question.rows)), None)
        if not answers:
            return edits.answer_audit_question(path, None)
        ((name, is_yes),) = answers.items()
        return edits.answer_audit_question(path, is_yes if question.likeliest else name)

    def is_met_by(self, reply: object) -> bool:
        return isinstance(reply, Audit) and reply.outcome != OPEN

    def conclude(self, show: Callable[[str], None]) -> None:
        def describe(audits: list[Audit]) -> None:
            audit = audits[-1]
            if audit.outcome == OPEN:
                show(f"{audit.statement} {audit.estimate} More answers may settle it.")
            else:
                show(audit.statement)

        self.project.send(queries.audits(last=1), describe)

    def _claim(self) -> tuple[float, str | None]:
        """Return the share that must be right, and the class or None for all."""
        return round(self.target.value() / 100, 3), self.label.value

    def _choose_open_claim(self, audit: Audit | None) -> None:
        if audit:
            self.label.show_value(audit.label)
            self.target.setValue(100 * audit.target)

    def _list_classes(self) -> None:
        chosen = self.project.follow_class(self.label.value)
        self.label.offer_names(
            "all classes together", (class_.name for class_ in self.project.snapshot.classes)
        )
        self.label.show_value(chosen)

    def _on_forecast(self, forecast: AuditForecast) -> None:
        cost = _cost(forecast.fewest_answers, forecast.most_answers)
        text = f"For the {forecast.size:,} surest guesses: {cost}"
        if forecast.given:
            text += f" Your {counted(forecast.given, 'random answer')} so far will count."
        if not forecast.likely:
            text += " It is unlikely to pass: get a better model first."
        self.forecasted.emit(text, True)

    def _on_refusal(self, reason: str) -> None:
        self.forecasted.emit(reason, False)


class SharesWithIntervals(Need):
    title = "Shares with intervals"
    summary = (
        "Name some that are picked at random, to learn how common each class is, with a margin of error."
    )
    is_random = True

    def __init__(self, project: ProjectState, parent: QObject) -> None:
        super().__init__(project, parent)
        self._forecasting = LatestCall(project, self, self._on_waiting)

    def forecast(self) -> None:
        self._forecasting.send(queries.sample_to_label())

    def start(self, ask: Ask) -> None:
        JobDialog(self.project, "Drawing", edits.sample_questions(), ask)

    def describe_left(self, left: int) -> str:
        return f"{left:,} to go. A skip widens the intervals."

    def conclude(self, show: Callable[[str], None]) -> None:
        show("Results now has each class's share, with its interval. Another round would narrow them.")

    def _on_waiting(self, reply: tuple[int, int]) -> None:
        answered, waiting = reply
        unanswered = int(np.count_nonzero(~fully_answered(self.project.snapshot.predictions)))
        questions = waiting or min(SAMPLE_ROUND, unanswered)
        text = _cost(questions) if questions else _NOTHING_LEFT
        if questions and answered:
            text += f" Your {counted(answered, 'random answer')} so far will count."
        if questions and answered and not waiting:
            text = f"Results has intervals already. To narrow them: {_cost(questions)}"
        self.forecasted.emit(text, questions > 0)


class EveryImage(Need):
    title = "Every image seen"
    summary = (
        "Confirm all of them yourself: the easy ones a page at a time, and the others with one key each."
    )

    _is_first = True

    def forecast(self) -> None:
        left = self.project.counts.open
        cost = f"{self.project.snapshot.kind.count(left)}, about {duration(_SECONDS_PER_ITEM * left)}."
        self.forecasted.emit(cost if left else _NOTHING_LEFT, left > 0)

    def more(self, size: int, skipped: Rows, unanswered: Sequence[Question]) -> Call[list[Question]]:
        is_first, self._is_first = self._is_first, False
        if is_first and not self.project.has_met_all_kinds:  # dragged examples do not show what is missing
            return queries.single_questions(skipped, unanswered)
        return queries.next_questions(size, skipped, unanswered)

    def progress(self, answered: int, fixed: int) -> tuple[int, int]:
        return self.project.counts.answered, self.project.counts.open

    def conclude(self, show: Callable[[str], None]) -> None:
        snapshot, counts = self.project.snapshot, self.project.counts
        if counts.open:
            show(f"Still without an answer: {snapshot.kind.count(counts.open)}, skipped or not read.")
        elif counts.unfinished_images:
            show(
                "Every object that was found has an answer, but one that was missed was never asked about. "
                f"In Sort > Images, look through {counted(counts.unfinished_images, 'image')} and press Done."
            )
        else:
            show(f"The folder is done: {snapshot.kind.count(counts.answered)} have an answer.")


class CountsWithIntervals(Need):
    title = "Counts with intervals"
    summary = "Correct some images that are picked at random, to count the folder with a margin of error."
    requires = FINDER

    def __init__(self, project: ProjectState, parent: QObject) -> None:
        super().__init__(project, parent)
        self._forecasting = LatestCall(project, self, self._on_waiting)

    def forecast(self) -> None:
        self._forecasting.send(queries.images_to_finish())

    def start(self, ask: Ask) -> None:
        def show(paths: list[str]) -> None:
            self.project.round_wanted.emit(ImageRound("Random sample", paths, "Results"))

        JobDialog(self.project, "Drawing", edits.draw_images(), show)

    def _on_waiting(self, paths: list[str]) -> None:
        snapshot = self.project.snapshot
        if paths:
            self.forecasted.emit(f"{_cost_of_images(len(paths))} Those that you have done will count.", True)
        elif snapshot.is_taught and snapshot.reading.progress:
            self.forecasted.emit("The sample can be drawn once the folder has been searched.", False)
        else:
            self.forecasted.emit(*_forecast_images(self.project, IMAGE_ROUND))


class BetterFinder(Need):
    title = "Fewer missed objects"
    summary = "Correct the boxes of the images that teach the model most."
    requires = FINDER

    def forecast(self) -> None:
        self.forecasted.emit(*_forecast_images(self.project, _SUGGESTED_IMAGES))

    def start(self, ask: Ask) -> None:
        def show(paths: list[str]) -> None:
            self.project.round_wanted.emit(ImageRound("Suggested", paths, "Check"))

        JobDialog(self.project, "Choosing", queries.suggested_images(_SUGGESTED_IMAGES), show)


NEEDS: tuple[type[Need], ...] = (
    CountsWithIntervals,
    BetterFinder,
    BetterModel,
    StatedAccuracy,
    SharesWithIntervals,
    EveryImage,
)


def _forecast_images(project: ProjectState, most: int) -> tuple[str, bool]:
    """Return the cost of finishing up to so many images and True, or why there are none and False."""
    if not project.snapshot.is_taught:
        return "Box the objects in a few images first.", False
    images = min(most, project.counts.unfinished_images)
    return _cost_of_images(images) if images else "Every image is done.", images > 0


def _cost_of_images(images: int) -> str:
    return f"{counted(images, 'image')}, about {duration(_SECONDS_PER_IMAGE * images)}."


def _cost(fewest: int, most: int = 0) -> str:
    """Return a sentence such as "20 questions, about 1 min."."""
    time = duration(_SECONDS_PER_QUESTION * fewest)
    if most > fewest:
        return f"{fewest:,} to {most:,} questions, {time} or more."
    return f"{counted(fewest, 'question')}, about {time}."
