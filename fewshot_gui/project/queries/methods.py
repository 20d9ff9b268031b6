"""`Project`'s methods that only read: what to look at next, and the shares and counts of the classes."""

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.counts import Count
from fewshot_gui.items.shares import Share
from fewshot_gui.items.snapshot import unfinished_files
from fewshot_gui.items.trials import Trial
from fewshot_gui.methods import METHODS
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.project.base import ProjectBase
from fewshot_gui.project.edits.boxes import require_objects
from fewshot_gui.project.queries import counts
from fewshot_gui.project.queries.comparing import cross_validation
from fewshot_gui.project.queries.reviewing import Review
from fewshot_gui.project.queries.shares import Level, estimate_shares
from fewshot_gui.project.queries.verifying import MAX_PAGE, verifier_of
from fewshot_gui.project.snapshot import take_snapshot


class QueryMethods(ProjectBase):
    @check_arguments
    def suggest(self, count: int) -> list[str]:
        """Return the paths most worth labelling next: typical, doubtful, and unlike each other."""
        return self._paths(self._review().suggestions(count))

    @check_arguments
    def suggest_images(self, count: int) -> list[str]:
        """Return the images most worth boxing next in a project of objects, of those that are not done."""
        require_objects(self.pipeline)
        self.drain()
        return counts.suggest_images(self.pipeline, count)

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
    def next_page(self, size: int = 48) -> tuple[str, list[str]] | None:
        """Return a class and up to `size` paths to check against it, the likeliest first.

        Answer with `label` for those that are of the class and `reject` for the others. An image that has an
        answer for a class is never offered for it again; an unanswered page comes back. Most of a page may be
        wrong. None means that no page is worth showing, and that what remains is better named one by one.
        Objects that were missed are on no page: see `unfinished_images`.
        """
        if not 1 <= size <= MAX_PAGE:
            raise FewshotError(f"A page holds from 1 to {MAX_PAGE:,} images, not {size:,}.")
        self.drain()
        page = verifier_of(self.pipeline).next_page(size)
        return (page.name, self._paths(page.rows)) if page and page.name else None

    def unfinished_images(self) -> list[str]:
        """Return the images in which objects may have been missed, because `mark_done` has not named them.

        Counts are complete only when there is none. A project of whole images has none.
        """
        self.pipeline.refresh()
        self.drain()
        snapshot = take_snapshot(self.pipeline)
        return [snapshot.listing.files.paths[file] for file in unfinished_files(snapshot).tolist()]

    @check_arguments
    def shares(self, by: str | None = None, *, level: Level = "class") -> list[Share]:
        """Return each class's share of the folder, of each subfolder (`by="folder"`), or by a column.

        With a labelled `sample`, the model's counts are corrected by it, and `low` and `high` are a 95%
        interval. Without one they are None. `level="group"` sums the classes of each parent group.
        """
        self.pipeline.refresh()
        self.drain()
        return list(estimate_shares(self.pipeline, by, level))

    @check_arguments
    def counts(self, by: str | None = None) -> list[Count]:
        """Return each class's number of objects in the folder, by subfolder (`by="folder"`) or by a column.

        Once the images of `sample_images` are done, they correct the model's counts, and `low` and `high` are
        a 95% interval. Until then those are None. A project of whole images gets its `shares` as numbers.
        """
        self.pipeline.refresh()
        self.drain()
        if self.pipeline.kind.is_searched:
            return list(counts.ObjectCounts(self.pipeline, by).table())
        return list(counts.counts_from_shares(estimate_shares(self.pipeline, by, "class")))

    @check_arguments
    def compare_methods(self, progress: Report = ignore) -> list[Trial]:
        """Cross-validate every method on the examples. The most accurate comes first."""
        validation, trials = cross_validation(self.drain()), []
        for name in METHODS:
            trials.append(validation.trial(name))
            progress(Progress("Comparing", len(trials), len(METHODS), "method"))
        return sorted(trials, key=lambda trial: -trial.right)

    def _review(self) -> Review:
        return Review(self.drain())
