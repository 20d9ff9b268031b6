"""The open project, as every panel gets it."""

from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from fewshot_gui.engine.messages import PathsAt, Update
from fewshot_gui.items.arrays import Rows
from fewshot_gui.ui.state.client import EngineClient
from fewshot_gui.ui.state.columns import TrueSize
from fewshot_gui.ui.state.order import GridOrder
from fewshot_gui.ui.state.proxy import ProjectProxy
from fewshot_gui.ui.state.sequences import SequenceReview
from fewshot_gui.ui.state.settings import Settings
from fewshot_gui.ui.state.thumbnails import Thumbnails


class ImageRound(NamedTuple):
    """Whole images for a person to finish in turn."""

    title: str
    paths: list[str]
    next_place: str  # that comes to the front after the last


class ProjectState(ProjectProxy):
    """Adds the thumbnails, the grid's order and the true sizes, which all follow the snapshot."""

    dragged = Signal(object)  # the row that a drag shows, and None when it ends
    place_wanted = Signal(str)  # this place should come to the front
    distances_wanted = Signal()  # the page with the distance to every class should come to the front
    round_wanted = Signal(object)  # the page of images should go through this `ImageRound`
    check_wanted = Signal(object)  # Check should ask the questions of this type of `Need`

    def __init__(self, window: QWidget, engine: EngineClient, settings: Settings, first: Update) -> None:
        super().__init__(window, engine, settings, first)
        self.has_met_all_kinds = False  # the last round of varied questions started no class
        self.thumbnails = Thumbnails(self)
        self.order = GridOrder(self)
        self.sequences = SequenceReview(self)
        self.true_size = TrueSize(self, self.order.columns)

    def paths_at(self, rows: Rows) -> PathsAt:
        """Return the paths to send for some rows. Those of whole sequences stand for the visits."""
        if self.sequences.are_whole(rows):
            return self.sequences.paths(rows)
        return PathsAt(self.snapshot.listing.paths, rows)

    def check_steady(self) -> bool:
        """Return whether the user has had time to see the images. If not, say that nothing was labelled."""
        if self.screen.is_steady:
            return True
        self.say("Nothing was labelled, because the images on screen were changing. Look, then press again.")
        return False

    def close(self) -> None:
        super().close()
        self.thumbnails.close()
