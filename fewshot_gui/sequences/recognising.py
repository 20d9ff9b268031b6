"""Whether a folder looks like a trail camera's."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items.camera_traps import hour_of
from fewshot_gui.items.clocks import DAY
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.items.stations import Stations

_MAKERS = re.compile(
    r"reconyx|hyperfire|bushnell|browning|cuddeback|moultrie|spypoint|stealth ?cam|ltl ?acorn|scoutguard|"
    r"boly|gardepro|wildgame|keepguard|uovision|secacam|(trail|game|wildlife|hunting) ?cam",
    re.I,
)
_CARD_FOLDERS = re.compile(r"\b\d{3}(RECNX|EK113|_BTCF|CUDDY|MFCAM|STLTH)\b", re.I)
_LEAST_SEQUENCES = 30
_LEAST_HOURS = 18


def names_a_trail_camera(cameras: Iterable[str], subfolders: Iterable[str]) -> bool:
    """Return whether EXIF's cameras or the card's folders are those of a maker of trail cameras."""
    return any(map(_MAKERS.search, cameras)) or any(map(_CARD_FOLDERS.search, subfolders))


def fires_like_a_trail_camera(stations: Stations, captured: NDArray[np.float64]) -> bool:
    """Return whether the frames come in bursts at all hours of several days. People sleep."""
    sequences = Sequences.of(stations, captured)
    times = sequences.time[sequences.order[sequences.starts[:-1]]]
    bursts = times[np.diff(sequences.starts) > 1]
    return bool(
        len(bursts) >= max(_LEAST_SEQUENCES, sequences.count / 2)
        and len(np.unique(bursts // DAY)) > 2
        and len(np.unique(hour_of(bursts))) >= _LEAST_HOURS
    )
