"""The kinds of item, by the name that a project stores."""

from functools import cache
from pkgutil import resolve_name

from fewshot_gui.errors import FewshotError
from fewshot_gui.sources.source import ItemSource
from fewshot_gui.storage.state import State

SOURCES = {
    "images": "images:Images",
    "objects": "objects:Objects",
    "frames": "frames:Frames",
}

SWITCHABLE = "images", "objects", "frames"
"""The kinds that follow the settings `objects` and `camera_traps`, which a project can change."""


@cache
def source_named(name: str) -> type[ItemSource]:
    if name not in SOURCES:
        raise FewshotError(f"There is no kind of item called {name!r}. The kinds are: {', '.join(SOURCES)}.")
    source: type[ItemSource] = resolve_name(f"fewshot_gui.sources.{SOURCES[name]}")
    return source


def source_of(state: State) -> type[ItemSource]:
    """Return the source of a project's items."""
    if state.settings.source:
        return source_named(state.settings.source)
    if state.objects:
        return source_named("objects")
    return source_named("frames" if state.camera_traps else "images")
