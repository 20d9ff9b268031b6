"""Which camera took each frame."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

NO_STATION = -1

# A camera starts a new folder on its card every few thousand frames, or every day. It names it with three
# digits and five letters, or with the date. A station may be called 101NORTH too, so outside DCIM only the
# names that cameras use count.
_CARD_FOLDER = re.compile(
    r"\d{3}(RECNX|MEDIA|EK113|_BTCF|CUDDY|BMCIM|MFCAM|STLTH|DSCIM|SYCAM|CANON|NIKON|GOPRO|MSDCF|_PANA|_FUJI"
    r"|OLYMP|PHOTO|IMAGE|WSCIM|BUSHN|SPYPT)"
    r"|[1-9]\d\d_((0[1-9]|1[0-2])[0-3]\d|[0-3]\d(0[1-9]|1[0-2])|__(0[1-9]|1[0-2]))",
    re.I,
)


@dataclass(frozen=True, eq=False)
class Stations:
    """The station of each of N frames."""

    names: tuple[str, ...]  # sorted; "" is the project's folder itself
    index: NDArray[np.int32]  # [N] into `names`, or NO_STATION

    @classmethod
    def of(cls, names: Sequence[str | None], index: NDArray[np.integer]) -> Self:
        """Return the stations of frames that index `names`, which may repeat. None or -1 is no station."""
        distinct = sorted({name for name in names if name is not None})
        places = {name: place for place, name in enumerate(distinct)}
        table = [NO_STATION if name is None else places[name] for name in names]
        return cls(tuple(distinct), np.array([*table, NO_STATION], np.int32)[index])

    @classmethod
    def of_subfolders(
        cls, subfolders: Sequence[str], index: NDArray[np.integer], level: int | None = None
    ) -> Self:
        """Return a station for each subfolder, or for each that is `level` deep. A card's folders are one."""
        return cls.of(["/".join(_above_card(folder)[:level]) for folder in subfolders], index)


def is_card_folder(name: str) -> bool:
    """Return whether a camera made a folder of this name."""
    return name.upper() == "DCIM" or bool(_CARD_FOLDER.fullmatch(name))


def _above_card(subfolder: str) -> list[str]:
    parts = subfolder.split("/")
    return parts[: next((depth for depth, name in enumerate(parts) if is_card_folder(name)), None)]
