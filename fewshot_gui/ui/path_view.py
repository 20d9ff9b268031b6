"""A large view of one of the folder's images, which loads in the background."""

from PySide6.QtCore import Signal

from fewshot_gui.items import Box
from fewshot_gui.ui.large_image import ImageView, LargeImage, load_large
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState

_LONGEST = 2048  # pixels


class PathView(ImageView):
    """Shows an image or an object by its path, or why it cannot."""

    shown = Signal()

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self._loading: LatestCall[LargeImage] = LatestCall(project, self, self._on_image, self.show_text)

    def show_path(self, path: str, box: Box | None = None) -> None:
        snapshot, enhance = self._project.snapshot, self._project.settings.now.enhanced
        file, box = (path, box) if box else snapshot.listing.locate(path)
        self._loading.compute(
            load_large, snapshot.folder / file, _LONGEST, snapshot.framing.display, enhance, box
        )

    def show_text(self, text: str) -> None:
        self.show_content(text)
        self.shown.emit()

    def _on_image(self, loaded: LargeImage) -> None:
        if not self._loading.overtaken:
            self.show_content(loaded.image)
            self.shown.emit()
