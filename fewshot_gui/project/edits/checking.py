"""The random questions of the window. Each answer serves both a stated accuracy and the shares."""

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
from fewshot_gui.project.edits.review import ReviewMethods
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


class CheckingMethods(LabelMethods, ReviewMethods):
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
