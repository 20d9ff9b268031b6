"""The open project, as every panel gets it."""

from PySide6.QtWidgets import QWidget

from fewshot_gui.engine.messages import Update
from fewshot_gui.ui.state.client import EngineClient
from fewshot_gui.ui.state.order import GridOrder
from fewshot_gui.ui.state.proxy import ProjectProxy
from fewshot_gui.ui.state.settings import Settings
from fewshot_gui.ui.state.thumbnails import Thumbnails


class ProjectState(ProjectProxy):
    """Adds the thumbnails and the grid's order, which both follow the snapshot."""

    def __init__(self, window: QWidget, engine: EngineClient, settings: Settings, first: Update) -> None:
        super().__init__(window, engine, settings, first)
        self.thumbnails = Thumbnails(self)
        self.order = GridOrder(self)

    def close(self) -> None:
        super().close()
        self.thumbnails.close()
