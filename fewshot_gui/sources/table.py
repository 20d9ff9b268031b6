"""The kinds of item."""

from fewshot_gui.items import ItemKind
from fewshot_gui.storage.state import State

_IMAGES = ItemKind("image", "images")
_OBJECTS = ItemKind(
    "object", "objects", has_boxes=True, is_searched=True, can_be_framed=False, can_adapt=False
)
_FRAMES = ItemKind("frame", "frames", has_sequences=True)


def kind_of(state: State) -> ItemKind:
    """Return the noun and the abilities of a project's items."""
    if state.objects:
        return _OBJECTS
    return _FRAMES if state.camera_traps else _IMAGES
