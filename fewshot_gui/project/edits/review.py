"""`Project`'s methods for finding what to look at, and for audits."""

from fewshot_gui.arguments import check_arguments
from fewshot_gui.project.base import ProjectBase
from fewshot_gui.project.edits import auditing
from fewshot_gui.project.edits.auditing import Audit


class ReviewMethods(ProjectBase):
    @check_arguments
    def suggest(self, count: int) -> list[str]:
        """Return the paths most worth labelling next: typical, doubtful, and unlike each other."""
        return self._paths(self._review().suggestions(count))

    @check_arguments
    def search(self, text: str, count: int = 100) -> list[str]:
        """Return the paths that a text describes best, the best first. It needs the model `siglip`."""
        self.pipeline.require_readable()
        return self._paths(self._review().search(text, count))

    def groups(self) -> list[list[str]]:
        """Return candidate classes among the unknown images, or among all before there is an example.

        The largest comes first, and in each the most typical images.
        """
        return [self._paths(rows) for rows in self._review().groups()]

    def repeats(self) -> list[list[str]]:
        """Return groups of copies, near-copies and bursts. They may still differ in class, so look first."""
        return [self._paths(rows) for rows in self._review().repeats()]

    def suspects(self) -> dict[str, str]:
        """Return the examples that look like another class, with that class. The most doubtful comes first.

        With tiles or several labels, a yes that looks like a no gives "not " and its class.
        """
        found: dict[str, str] = {}
        for example, rival in self._review().suspects():
            found.setdefault(example.path, rival)
        return found

    @check_arguments
    def start_audit(
        self, target: float = 0.95, *, min_confidence: float | None = None, label: str | None = None
    ) -> Audit:
        """Freeze the predictions of at least `min_confidence`, of one class or all, and begin to check them.

        By default it takes as many as are likely to pass. An audit that is still open is stopped.
        """
        return auditing.start(self.pipeline, target, min_confidence, label)

    @check_arguments
    def answer_audit(self, name: str | bool | None) -> Audit:
        """Give the true class of the open audit's `question`, or None to skip it, which counts as wrong.

        With several labels an image, answer True or False: whether it shows the class `asks_about`.
        The answer that makes the audit pass also turns its predictions into `accepted` labels.
        """
        return auditing.answer(self.pipeline, name)

    @property
    def audits(self) -> list[Audit]:
        """Every attempt, the oldest first. Only the last can be open.

        After a pass it scans the folder, so that `holds` and `statement` are true of the present images.
        """
        self.pipeline.sync()
        if self.pipeline.store.state.setting("accepted_by"):  # an acceptance that has not been undone
            self.pipeline.refresh()
        return auditing.history(self.pipeline)
