"""What the user does with words: describing a class, and searching the folder."""

from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit, QWidget

from fewshot_gui.backbones import WORDS_MODEL, siglip
from fewshot_gui.project import Project
from fewshot_gui.project.reviewing import Review
from fewshot_gui.project.snapshot import Bin
from fewshot_gui.ui.dialogs.common import ask_text, ask_to
from fewshot_gui.ui.engine.messages import Rows
from fewshot_gui.ui.labelling import announce
from fewshot_gui.ui.loop.page import review
from fewshot_gui.ui.state.live import LiveProject
from fewshot_gui.ui.state.question import Question

_FOUND = 200
_OFFER = (
    f"Words need the model {WORDS_MODEL}. Its first use downloads {siglip.MEGABYTES} MB from huggingface.co, "
    "and it reads the folder again, about fifteen times as slowly as the default. Your labels stay."
)


def with_words(live: LiveProject, parent: QWidget, then: Callable[[], None]) -> None:
    """At once if the model can read, and else if the user agrees to one that can."""
    if live.snapshot.reads_words:
        then()
    else:
        ask_to(
            parent,
            "Words",
            _OFFER,
            f"Use {WORDS_MODEL}",
            lambda: live.edit(Project.use, WORDS_MODEL, done=lambda _: then()),
        )


def describe(live: LiveProject, parent: QWidget, entry: Bin) -> None:
    def apply(text: str) -> None:
        text = "" if text == entry.name else text
        live.edit(Project.describe, entry.name, text, done=announce(live, f"Described {entry.name}"))

    prompt = f"What do the images of {entry.name} show? English works best."
    with_words(
        live,
        parent,
        lambda: ask_text(parent, "Describe class", prompt, entry.description or entry.name, apply),
    )


class SearchBox(QLineEdit):
    """There while the model can read. Enter shows the images that fit the text best."""

    def __init__(self, live: LiveProject) -> None:
        super().__init__(placeholderText="Search by words", clearButtonEnabled=True)
        self._live = live
        self._searching = Question(live, self, self._show)
        self.setAccessibleName("Search by words")
        self.setMinimumWidth(110)
        self.returnPressed.connect(self._search)

    def _search(self) -> None:
        if text := self.text().strip():
            self._live.say(f"Searching for {text}…")
            self._searching.ask(review, _best_matches, text)
        else:
            self._live.order.show(picked=None)

    def _show(self, answer: tuple[str, Rows]) -> None:
        text, rows = answer
        self._live.order.show_only(text, rows, ranked=True)
        self._live.say("The best matches come first. Drag the right ones to a bin.")
        self._live.images_wanted.emit()


def _best_matches(review: Review, text: str) -> tuple[str, Rows]:
    return text, review.search(text, _FOUND)
