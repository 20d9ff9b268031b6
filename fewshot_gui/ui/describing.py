"""The actions that use text: describing a class, and searching the folder."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLineEdit

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items import Rows
from fewshot_gui.items.summaries import ClassSummary
from fewshot_gui.items.trials import ModelChoices
from fewshot_gui.ui.dialogs.common import ask_text, ask_to
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState

_FOUND = 200


def with_words(project: ProjectState, then: Callable[[], object]) -> None:
    """Call `then` at once if the model reads text, or else after the user agrees to one that does."""

    def offer(choices: ModelChoices) -> None:
        model, megabytes = choices.words_model, choices.megabytes[choices.words_model]
        download = f"downloads {megabytes:,} MB from huggingface.co, and " if megabytes else ""
        cost = (
            f"Words need the model {model}. It {download}reads the folder again, "
            "about five times as slowly as the default. Your labels stay."
        )
        use = partial(project.send, edits.use(model), lambda _: then())
        ask_to(project.window, "Words", cost, f"Use {model}", use)

    if project.snapshot.reads_words:
        then()
    elif project.snapshot.reading.awaits_second_trunk:
        project.say("Words work once the second trunk has read the folder.")
    else:
        project.send(queries.model_choices(), offer)


def describe(project: ProjectState, entry: ClassSummary) -> None:
    def apply(text: str) -> None:
        text = "" if text == entry.name else text
        project.edit(edits.describe(entry.name, text), f"Described {entry.name}")

    prompt = f"What do the images of {entry.name} show? English works best."
    with_words(
        project,
        lambda: ask_text(project.window, "Describe class", prompt, entry.description or entry.name, apply),
    )


class SearchBox(QLineEdit):
    """The text search field, shown while the model reads text. Enter shows the best matches."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(placeholderText="Search by words", clearButtonEnabled=True)
        self._project = project
        self._searched = ""
        self._searching = LatestCall(project, self, self._show)
        self.setAccessibleName("Search by words")
        self.setMinimumWidth(110)
        self.returnPressed.connect(self._search)

    def _search(self) -> None:
        text = self.text().strip()
        if text:
            self._project.say(f"Searching for {text}…")
            self._searched = text
            self._searching.send(queries.search(text, _FOUND))
        else:
            self._project.order.show(picked=None)

    def _show(self, rows: Rows) -> None:
        if not self._searching.overtaken:
            self._project.order.show_only(self._searched, rows, ranked=True)
            self._project.say("The best matches come first. Drag the right ones to a class.")
            self._project.images_wanted.emit()
