"""Which model reads a project's images, how it frames them, and which method sorts them."""

from typing import NamedTuple, Self

from fewshot_gui.backbones import Framing, Model, load_model, siglip
from fewshot_gui.errors import FewshotError
from fewshot_gui.methods import method_card
from fewshot_gui.project.records import State
from fewshot_gui.project.store import Store

MAX_VIEWS = 1_000_000
"""Of a folder that is read as tiles. Each takes 1 KB of memory."""


class Choice(NamedTuple):
    model: str
    adapters: int | None
    method: str
    framing: Framing

    @classmethod
    def of(cls, state: State) -> Self:
        return cls(state.setting("model"), state.setting("adapters"), state.setting("method"), state.framing)

    def load(self, store: Store, *, may_download: bool) -> Model:
        """`may_download` if the user has named the model, and not just opened a file that names it."""
        method_card(self.method)
        model = load_model(self.model).framed(self.framing)
        if not may_download and model.needs_consent:
            raise FewshotError(
                f"This project uses the model {self.model}, a download of {siglip.MEGABYTES} MB. "
                "Choose that model again to fetch it, or choose another."
            )
        return model if self.adapters is None else model.adapted(store.adapters(self.adapters))


def check_size(framing: Framing, images: int) -> None:
    if framing.tiled and framing.views * images > MAX_VIEWS:
        raise FewshotError(
            f"{images:,} images of {framing.views} views each are too many: the most is {MAX_VIEWS:,} views. "
            "Use fewer tiles, or a region."
        )


def for_several_labels(framing: Framing, images: int) -> Framing:
    """One of several subjects fills only part of an image, so it is read as four tiles too, if that fits."""
    wanted = Framing(framing.region, columns=2, rows=2)
    return framing if framing.tiled or wanted.views * images > MAX_VIEWS else wanted


def require_whole_images(state: State, work: str) -> None:
    if state.multi_label or state.framing.tiled:
        raise FewshotError(f"{work} needs a project with one label an image, and no tiles.")
