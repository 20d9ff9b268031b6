"""`Project`'s method for verifying a folder by the page."""

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.project.base import ProjectBase
from fewshot_gui.project.queries.verifying import MAX_PAGE, verifier_of


class PageMethods(ProjectBase):
    @check_arguments
    def next_page(self, size: int = 48) -> tuple[str, list[str]] | None:
        """Return a class and up to `size` paths to check against it, the likeliest first.

        Answer with `label` for those that are of the class and `reject` for the others. An image that has an
        answer for a class is never offered for it again; an unanswered page comes back. Most of a page may be
        wrong. None means that no page is worth showing, and that what remains is better named one by one.
        """
        if not 1 <= size <= MAX_PAGE:
            raise FewshotError(f"A page holds from 1 to {MAX_PAGE:,} images, not {size:,}.")
        page = verifier_of(self.pipeline).next_page(int(size))
        return (page.name, self._paths(page.rows)) if page and page.name else None
