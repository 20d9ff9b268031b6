"""`Project`'s methods for random samples, and the shares that rest on them."""

from fewshot_gui.arguments import check_arguments
from fewshot_gui.project import sampling
from fewshot_gui.project.base import ProjectBase
from fewshot_gui.project.queries.shares import Level, Share, estimate_shares


class ShareMethods(ProjectBase):
    @check_arguments
    def sample(self, count: int) -> list[str]:
        """Draw up to `count` of the images that no person has labelled, at random, and record the draw.

        Label them in this order, all or as many as there is time for. With several labels an image, give
        each a yes or a no to every class. Another call draws other images. This is not an undo step.
        """
        self.pipeline.refresh()
        return sampling.draw(self.pipeline, int(count))

    @check_arguments
    def shares(self, by: str | None = None, *, level: Level = "class") -> list[Share]:
        """Return each class's share of the folder, of each subfolder (`by="folder"`), or by a column.

        With a labelled `sample`, the model's counts are corrected by it, and `low` and `high` are a 95%
        interval. Without one they are None. `level="group"` sums the classes of each parent group.
        """
        self.pipeline.refresh()
        return list(estimate_shares(self.pipeline, by, level))
