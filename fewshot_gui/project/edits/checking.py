"""`Project`'s methods for random samples and audits. An answer serves both an accuracy and the shares."""

import contextlib

import numpy as np

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.audit import DEFAULT_TARGET, OPEN, Audit
from fewshot_gui.items.predictions import fully_answered
from fewshot_gui.items.questions import IMAGE_ROUND, SAMPLE_ROUND, AuditForecast, Question
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project import image_sampling, sampling
from fewshot_gui.project.edits import auditing, boxes
from fewshot_gui.project.edits.labels import LabelMethods
from fewshot_gui.project.pipeline import Pipeline


def forecast_audit(pipeline: Pipeline, target: float, label: str | None) -> AuditForecast:
    """Return what it would take to make this claim."""
    audit = _open_audit(pipeline, target, label)
    if audit is None:
        plan = auditing.plan(pipeline, target, None, label)
        return AuditForecast(len(plan.rows), 0, plan.fewest_answers, plan.most_answers, plan.likely)
    given = audit.right + audit.wrong
    rows = [question.rows for question in auditing.questions(pipeline)]
    sampled = int(fully_answered(pipeline.results().predictions)[np.concatenate(rows)].sum())
    fewest = max(audit.fewest_more - sampled, 0)
    return AuditForecast(audit.size, given + sampled, fewest, max(len(rows) - sampled, fewest), likely=True)


class CheckingMethods(LabelMethods):
    @check_arguments
    def sample(self, count: int, progress: Report = ignore) -> list[str]:
        """Draw up to `count` of the images that no person has labelled, at random, and record the draw.

        Label them in this order, all or as many as there is time for. With several labels an image, give
        each a yes or a no to every class. Another call draws other images. This is not an undo step.
        """
        self.pipeline.refresh(progress)
        self.drain(progress)
        return sampling.draw(self.pipeline, int(count), progress)

    @check_arguments
    def sample_images(self, count: int, progress: Report = ignore) -> list[str]:
        """Draw up to `count` of the images that are not done, at random, and record what was found in them.

        Correct their boxes in this order and `mark_done` each, so that `counts` has intervals. Another call
        draws other images. Images that have never been searched are searched first. This is not an undo step.
        """
        boxes.require_objects(self.pipeline)
        self.pipeline.embed(progress)
        self.drain(progress)
        return image_sampling.draw(self.pipeline, int(count))

    @check_arguments
    def start_audit(
        self, target: float = 0.95, *, min_confidence: float | None = None, label: str | None = None
    ) -> Audit:
        """Freeze the predictions of at least `min_confidence`, of one class or all, and begin to check them.

        By default it takes as many as are likely to pass. An audit that is still open is stopped.
        The answers to an audit of all classes also count as a random sample for `shares`.
        """
        self.drain()
        return auditing.start(self.pipeline, target, min_confidence, label)

    @check_arguments
    def answer_audit(self, name: str | bool | None) -> Audit:
        """Give the true class of the open audit's `question`, or None to skip it, which counts as wrong.

        With several labels an image, answer True or False: whether it shows the class `asks_about`.
        The answer that makes the audit pass also turns its predictions into `accepted` labels.
        """
        self._locate()
        audit = auditing.answer(self.pipeline, name)
        self.finish_copying()
        return audit

    @property
    def audits(self) -> list[Audit]:
        """Every attempt, the oldest first. Only the last can be open.

        After a pass it scans the folder, so that `holds` and `statement` are true of the present images.
        """
        if self._state.settings.accepted_by:  # an acceptance that has not been undone
            self.pipeline.refresh()
        return auditing.history(self.pipeline)

    # The window asks the questions a round at a time.

    @check_arguments
    def audit_questions(self, target: float, label: str | None) -> list[Question]:
        """Go on with the open audit if it makes this claim, or else start one. Return its next questions."""
        pipeline = self.pipeline
        self.drain()
        if _open_audit(pipeline, target, label) is None:
            auditing.start(pipeline, target, None, label)
        elif auditing.count_sampled_answers(pipeline).outcome != OPEN:
            return []
        return auditing.questions(pipeline)

    @check_arguments
    def answer_audit_question(self, path: str | None, said: str | bool | None) -> Audit:
        """Answer the audit's question about the image on screen. A late answer is only a label."""
        audit = auditing.history(self.pipeline, last=1)[0]
        if audit.outcome == OPEN and audit.question == path:
            return self.answer_audit(said)
        if audit.outcome == OPEN:
            raise FewshotError("The audit has moved on to another image, so that answer was not stored.")
        if path is not None and isinstance(said, str):
            self.label(path, said)
        return audit

    @check_arguments
    def sample_questions(self, report: Report = ignore) -> list[Question]:
        """Return the sample's next round of questions, after drawing one if none is waiting."""
        pipeline = self.pipeline
        self.drain()
        sampling.identify_files(pipeline, report)
        if not len(sampling.waiting(pipeline)):
            if _can_serve_an_audit(pipeline):
                auditing.start(pipeline, DEFAULT_TARGET, None, None)
            else:
                sampling.draw(pipeline, SAMPLE_ROUND)
        return [Question(None, np.array([row])) for row in sampling.waiting(pipeline).tolist()]

    def draw_images(self) -> list[str]:
        """Return the sampled images that are not done, after drawing some if none is waiting."""
        pipeline = self.pipeline
        self.drain()
        boxes.require_objects(pipeline)
        return image_sampling.waiting(pipeline) or image_sampling.draw(pipeline, IMAGE_ROUND)


def _open_audit(pipeline: Pipeline, target: float, label: str | None) -> Audit | None:
    audit = auditing.open_audit(pipeline)
    return audit if audit and (audit.target, audit.label) == (target, label) else None


def _can_serve_an_audit(pipeline: Pipeline) -> bool:
    """Return whether to freeze the predictions with a new sample, before the model learns from it."""
    if pipeline.store.state.multi_label or auditing.open_audit(pipeline):
        return False
    if sampling.sample_to_extend(pipeline, SAMPLE_ROUND):
        return False
    with contextlib.suppress(FewshotError):  # there is no prediction
        return auditing.plan(pipeline, DEFAULT_TARGET, None, None).likely
    return False
