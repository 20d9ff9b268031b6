"""Times, shifts and time zones as text. A time is in seconds since 1970 on a camera's clock."""

import re
from datetime import datetime, timedelta, timezone

from fewshot_gui.errors import FewshotError

HOUR, DAY = 3600, 86_400

_EPOCH = datetime(1970, 1, 1)
_UNITS = {"d": DAY, "h": HOUR, "m": 60, "s": 1}
_SHIFT = re.compile(r"([+-]?)((?:\d{1,10}[dhms])+)")
_ZONE = re.compile(r"(?:UTC|GMT|Z)?(?:([+-])(\d{1,2})(?::?([0-5]\d))?)?")


def to_datetime(seconds: float) -> datetime:
    """Return a time, or the nearest that has a year of four digits."""
    return _EPOCH + timedelta(seconds=min(max(seconds, to_seconds(datetime.min)), 253_402_300_799))


def to_seconds(time: datetime) -> float:
    return (time.replace(tzinfo=None) - _EPOCH).total_seconds()


def parse_shift(text: str) -> int:
    """Return the seconds in text such as "+1h" or "-2d 30m"."""
    found = _SHIFT.fullmatch(_compact(text).lower())
    if not found:
        raise FewshotError(f"{text!r} is not a shift. Write it as +1h, or as -2d 3h 30m 15s.")
    seconds = sum(int(number) * _UNITS[unit] for number, unit in re.findall(r"(\d+)(\D)", found[2]))
    return -seconds if found[1] == "-" else seconds


def format_shift(seconds: float) -> str:
    parts, rest = [], round(abs(seconds))
    for unit, length in _UNITS.items():
        number, rest = divmod(rest, length)
        if number:
            parts.append(f"{number}{unit}")
    return ("+" if seconds >= 0 else "-") + (" ".join(parts) or "0s")


def parse_zone(text: str) -> timezone:
    """Return the zone of text such as "UTC-8" or "+05:30". A camera's clock keeps no summer time."""
    found = _ZONE.fullmatch(_compact(text).upper())
    if not text.strip() or not found or int(found[2] or 0) > 14:
        raise FewshotError(f"{text!r} is not an offset from UTC. Write it as UTC-8, or as UTC+5:30.")
    offset = timedelta(hours=int(found[2] or 0), minutes=int(found[3] or 0))
    return timezone(-offset if found[1] == "-" else offset)


def _compact(text: str) -> str:
    return "".join(text.split()).replace("\N{MINUS SIGN}", "-")
