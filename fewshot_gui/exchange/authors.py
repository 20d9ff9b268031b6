"""The columns that say who answered an image, and when."""

from collections.abc import Iterator
from datetime import UTC, datetime

from fewshot_gui.exchange.option import Option
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.items import is_by_person

AUTHORS = Option("authors", "Say who answered and when", "add the columns author and answered", bool)


class ExportedAuthors:
    """An export's columns of authors, which are none unless the user asks for them."""

    def __init__(self, selection: Selection) -> None:
        self.header = ["author", "answered"] if selection.option(AUTHORS) else []
        self._state, self._items = selection.pipeline.store.state, selection.pipeline.images.items

    def texts(self) -> Iterator[str]:
        """Yield the authors' names."""
        if self.header:
            for answers in self._state.answers.values():
                yield from (answer.author for answer in answers.values() if answer.author)

    def record(self, row: int) -> dict[str, str | None]:
        """Return the people behind a row's answers, and the time of the latest in UTC.

        With one label an image, only the label counts if there is one. An accepted label has no author.
        """
        if not self.header:
            return {}
        state, digest = self._state, self._items.digest(row)
        if digest:
            answers = list(state.answers_for(digest).values())
        else:
            answers = list(state.answers.get(state.image_at.get(self._items.paths[row], 0), {}).values())
        if not state.multi_label:
            answers = [answer for answer in answers if answer.yes] or answers
        given = [answer for answer in answers if is_by_person(answer.status)]
        latest = max((answer.time for answer in given if answer.time), default=None)
        return {
            "author": "; ".join(sorted({answer.author for answer in given if answer.author})) or None,
            "answered": datetime.fromtimestamp(latest, UTC).isoformat() if latest else None,
        }
