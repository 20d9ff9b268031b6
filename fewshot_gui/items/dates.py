"""The dates that people type, and that other tools write, in a table of stations or of metadata."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone

from fewshot_gui.errors import FewshotError
from fewshot_gui.items.clocks import parse_zone, to_seconds

_MONTHS = "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"
_YEAR_FIRST = re.compile(r"(\d{4})[-/.:]?(\d\d?)[-/.:]?(\d\d?)(?!\d)(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)(.*)")
_NAMED_MONTH = re.compile(
    r"(?:(\d\d?)[-/. ]*)?([a-z]{3})[a-z]*[-/. ]*(?:(\d\d?)[, ]+)?(\d{4}|\d\d)(?!\d)(.*)"
)
_TIME = re.compile(r"[t, ]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(am|pm)? ?(.*)")


def is_day_first(texts: Iterable[str]) -> bool | None:
    """Return whether dates such as 14/03/2024 have the day first, or None if none of them shows it."""
    dates = [found for found in map(_YEAR_LAST.fullmatch, texts) if found]
    if any(int(found[1]) > 12 for found in dates):
        return True
    if any(int(found[3]) > 12 for found in dates):
        return False
    return True if any(found[2] == "." for found in dates) else None


def parse_date(text: str, *, day_first: bool | None = None) -> date | datetime:
    """Return the day in a text, or the moment if it has a time of day, with its offset if it has one."""
    try:
        day, rest = _split_day(text, day_first)
        return datetime.combine(day, _time_of_day(rest)) if rest else day
    except ValueError:
        raise FewshotError(f"{text!r} is not a date. Write it as 2024-03-01, or 2024-03-01 14:30.") from None


def year_first(text: str, day_first: bool | None) -> str:
    """Return a text whose date, if it begins with one, is written so that it sorts: 2024-03-01, or 2024-3.

    Raises if that depends on `day_first`, and it is None. A code such as 3-1-12 is no date.
    """
    plain = " ".join(text.lower().split())
    numbered, named = _YEAR_LAST.fullmatch(plain), _NAMED_MONTH.fullmatch(plain)
    with suppress(ValueError):
        if named and not (named[1] or named[3]):
            return f"{_year(named[4])}-{_MONTHS.index(named[2]) + 1}{named[5]}"
        if named or (numbered and (len(numbered[4]) == 4 or numbered[2] == "/")):
            day, rest = _split_day(plain, day_first)
            return f"{day}{rest}"
    return text


def on_camera_clock(moment: date | datetime, zone: timezone | None, *, is_end: bool) -> float:
    """Return a moment in seconds on a clock in `zone`. A day begins at midnight, and ends a second before."""
    if not isinstance(moment, datetime):
        return to_seconds(datetime.combine(moment, time(23, 59, 59) if is_end else time()))
    if moment.tzinfo and zone:
        return moment.timestamp() + zone.utcoffset(None).total_seconds()
    if moment.utcoffset() == timedelta(0):  # any other offset is taken to be the camera's own
        raise FewshotError(
            f"{moment:%Y-%m-%d %H:%M} is in UTC. Give the time zone of the cameras' clocks (--time-zone)."
        )
    return to_seconds(moment)


def _split_day(text: str, day_first: bool | None) -> tuple[date, str]:
    """Return the day at the start of a text, and the rest of the text."""
    plain = " ".join(text.lower().split())
    year_first, year_last = _YEAR_FIRST.fullmatch(plain), _YEAR_LAST.fullmatch(plain)
    named = _NAMED_MONTH.fullmatch(plain)
    if year_first:
        return date(int(year_first[1]), int(year_first[2]), int(year_first[3])), year_first[4]
    if named and (named[1] or named[3]):
        return date(_year(named[4]), _MONTHS.index(named[2]) + 1, int(named[1] or named[3])), named[5]
    if not year_last:
        raise ValueError(text)
    first, second = int(year_last[1]), int(year_last[3])
    if day_first is None:
        day_first = is_day_first([plain])
    if day_first is None and first != second:
        raise FewshotError(f"{text!r} could have the day or the month first. Write it as 2024-03-01.")
    day, month = (first, second) if day_first else (second, first)
    return date(_year(year_last[4]), month, day), year_last[5]


def _year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else 2000 + int(digits)


def _time_of_day(text: str) -> time:
    found = _TIME.fullmatch(text)
    if not found:
        raise ValueError(text)
    hour = int(found[1])
    if found[4]:
        hour = hour % 12 + (12 if found[4] == "pm" else 0)
    return time(hour, int(found[2]), int(found[3] or 0), tzinfo=parse_zone(found[5]) if found[5] else None)
