"""The cache's size and limit, and emptying it."""

from PySide6.QtWidgets import QDoubleSpinBox, QWidget

from fewshot_gui.engine.pictures import Cache
from fewshot_gui.locations import cache_folder
from fewshot_gui.ui.background import Background
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.formatting import size
from fewshot_gui.ui.widgets import STRETCH, TextLabel, fill, in_row

_ABOUT = (
    "The cache holds thumbnails and embeddings, so that no image is read twice. Emptying it loses only "
    "time: labels are in the project. An open project's embeddings always stay."
)


class CacheDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Cache", width=460)
        self._cache = Cache()
        self._background = Background(self, threads=1)
        self.usage = TextLabel("Measuring…", "strong")
        self.limit = QDoubleSpinBox(suffix=" GB", decimals=1, minimum=0.1, maximum=10_000)
        self.limit.setValue(self._cache.limit / 1e9)
        row = in_row(TextLabel("Keep it under"), self.limit, STRETCH)
        where = TextLabel(str(cache_folder()), "muted", wrap=True)
        fill(self.column, self.usage, where, TextLabel(_ABOUT, wrap=True), row)
        self.add_buttons("OK")
        self.empty = self.add_button("&Empty it now", self._empty)
        self.empty.setAutoDefault(False)  # or Enter would empty it again
        self._measure()

    def accept(self) -> None:
        limit = round(self.limit.value() * 1e9)
        self._background.run(self._cache.set_limit, limit, done=self._finish, failed=self._show_error)

    def done(self, result: int) -> None:
        self._background.close()
        super().done(result)

    def _finish(self, result: None) -> None:
        super().accept()

    def _empty(self) -> None:
        self.usage.setText("Emptying…")
        self._background.run(self._cache.clear, done=self._measure, failed=self._show_error)

    def _measure(self, result: None = None) -> None:
        self._background.run(self._cache.size, done=self._show_size, failed=self._show_error)

    def _show_size(self, used: int) -> None:
        self.usage.setText(f"{size(used)} in use")

    def _show_error(self, error: Exception) -> None:
        self.usage.setText(str(error))
