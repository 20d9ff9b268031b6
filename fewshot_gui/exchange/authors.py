"""The columns that say who answered an image, and when."""

from collections.abc import Iterator
from datetime import UTC, datetime

from fewshot_gui.exchange.option import Option
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.items import AUDIT

AUTHORS = Option("authors", "Say who answered and when", "add the columns author and answered", bool)


class ExportedAuthors:
    """An export's columns of authors, which are none unless the user asks for them."""

    def __init__(self, selection: Selection) -> None:
        self.header = ["author", "answered"] if selection.option(AUTHORS) else []
        self._state, self._catalog = selection.pipeline.store.state, selection.pipeline.images.items

    def texts(self) -> Iterator[str]:
        answers = self._state.answers.values() if self.header else ()
        return (each.author for own in answers for each in own.values() if each.author)

    def record(self, row: int) -> dict[str, str | None]:
        """Return the people behind a row's answers, and the time of the latest in UTC.

        With one label an image, only the label counts if there is one. An accepted label has no author.
        """
        if not self.header:
            return {}
        state, digest = self._state, self._catalog.digest(row)
        stored = (
            state.answers_for(digest)
            if digest
            else state.answers.get(state.image_at.get(self._catalog.paths[row], 0), {})
        )
        labels = [each for each in stored.values() if each.yes and not state.multi_label]
        given = [each for each in labels or stored.values() if each.origin != AUDIT]
        latest = max((each.time for each in given if each.time), default=None)
        return {
            "author": "; ".join(sorted({each.author for each in given if each.author})) or None,
            "answered": datetime.fromtimestamp(latest, UTC).isoformat() if latest else None,
        }
