"""The user's preferences, in one JSON file. Whatever is wrong with it, the program starts."""

import dataclasses
import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from fewshot_gui.locations import data_folder

THEMES = ("system", "light", "dark")
TILE_SIDES = (64, 80, 100, 124, 156, 200, 256)
_MAX_RECENT = 8
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Preferences:
    theme: str = "system"
    tile_side: int = 124
    enhanced: bool = False  # the contrast of the images on screen
    recent: tuple[tuple[str, str], ...] = ()  # (project file, image folder), the latest first
    geometry: str = ""  # QWidget.saveGeometry(), in base 64


class Settings(QObject):
    """Holds the preferences and saves each change."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._file = data_folder() / "settings.json"
        self.now = _read(self._file)

    def update(self, **changes: Any) -> None:
        self.now = dataclasses.replace(self.now, **changes)
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_text(json.dumps(dataclasses.asdict(self.now), indent=2), encoding="ascii")
        except OSError as error:
            _log.warning("The settings could not be saved: %s", error)
        self.changed.emit()

    def remember(self, project: Path, folder: Path) -> None:
        others = [(file, images) for file, images in self.now.recent if file != str(project)]
        self.update(recent=((str(project), str(folder)), *others)[:_MAX_RECENT])

    def resize_tiles(self, steps: int) -> None:
        index = TILE_SIDES.index(self.now.tile_side) + steps
        self.update(tile_side=TILE_SIDES[max(0, min(index, len(TILE_SIDES) - 1))])


def _read(file: Path) -> Preferences:
    try:
        stored = json.loads(file.read_bytes())
        return Preferences(
            theme=THEMES[THEMES.index(stored["theme"])],
            tile_side=TILE_SIDES[TILE_SIDES.index(stored["tile_side"])],
            enhanced=stored.get("enhanced") is True,
            recent=tuple((str(project), str(folder)) for project, folder in stored["recent"]),
            geometry=str(stored["geometry"]),
        )
    except (OSError, ValueError, KeyError, TypeError):
        return Preferences()
