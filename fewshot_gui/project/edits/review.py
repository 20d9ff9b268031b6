"""`Project`'s methods for random samples and audits."""

from fewshot_gui.arguments import check_arguments
from fewshot_gui.items.audit import Audit
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project import image_sampling, sampling
from fewshot_gui.project.base import ProjectBase
from fewshot_gui.project.edits import auditing, boxes


class ReviewMethods(ProjectBase):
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
