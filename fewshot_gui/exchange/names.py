"""File and folder names that are legal and distinct on every system."""

import re
import unicodedata

_ILLEGAL = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?= *(\.|$))", re.IGNORECASE)
_MAX_BYTES = 180  # of 255, leaving room for a number, a suffix and decomposed accents


class UniqueNames:
    """Hands out names that stay distinct where letter case and the form of accents are ignored."""

    def __init__(self, *reserved: str) -> None:
        self._uses = dict.fromkeys(map(str.casefold, reserved), 1)

    def take(self, wanted: str) -> str:
        name = stem = _legal(wanted)
        while name.casefold() in self._uses:
            self._uses[stem.casefold()] += 1
            name = f"{stem}_{self._uses[stem.casefold()]}"
        self._uses[name.casefold()] = 1
        return name


def _legal(wanted: str) -> str:
    name = _ILLEGAL.sub("_", unicodedata.normalize("NFC", wanted))
    name = name.encode()[:_MAX_BYTES].decode(errors="ignore")
    # Loaders and scans skip what starts with a dot or the like, and Windows drops a final dot or space.
    name = name.lstrip("._@#$ ").rstrip(". ") or "unnamed"
    return f"{name[: device.end()]}_{name[device.end() :]}" if (device := _DEVICE.match(name)) else name
