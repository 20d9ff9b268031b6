"""One column of metadata as arrays, and what its text means: numbers, dates or names."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.items.dates import is_day_first, year_first

NO_VALUE = -1

_NOT_MEASURED = frozenset({"na", "n/a", "nan", "null", "none", "nd", "-", "?", "inf", "-inf"})
_NUMBER = re.compile(r"[-+]?(?!0\d)(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")  # 007 is a name
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_DECIMAL_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_NEGATIVE = re.compile(r"^\(([\d.,]+)\)$|^([\d.,]+)-$")  # as accounts write them
_PLAIN = {code + 0xFEE0: code for code in b"+,-.0123456789"} | {
    ord("\N{MINUS SIGN}"): ord("-")
}  # from full width
_SPACED = re.compile(r"(?<=\d)['\u2019 \u00a0\u202f](?=\d{3}(\D|$))")  # thousands
_POINTED = re.compile(r"[-+]?\d{1,3}(\.\d{3})+,\d+|[-+]?\d{1,3}(\.\d{3}){2,}")  # likewise
_DIGITS = re.compile(r"\d+")
_NUMERIC_SHARE = 0.9  # of the distinct values, so that a stray "<0.5" does not make a column text
FOLDER, SIZE, WIDTH, HEIGHT = "folder", "image size", "image width", "image height"


class ColumnNames(tuple[str, ...]):
    """Names that are a new object even if there are none, since views take a new object for new values."""


@dataclass(frozen=True, eq=False)
class Column:
    """A value or none for each row. Values are text, exactly as they were written."""

    name: str
    values: tuple[str, ...]  # distinct, and in order: of numbers, of dates, or else A2 before A10
    codes: NDArray[np.int32]  # [N] index into `values`, or NO_VALUE
    value_numbers: NDArray[np.float64] | None = None  # of each value, NaN for such as "NA"; None for text

    @classmethod
    def of_texts(cls, name: str, texts: Sequence[str], index: NDArray[np.integer]) -> Self:
        """Return the column in which row i has `texts[index[i]]`. Blank text and NO_VALUE give no value."""
        used = np.unique(index[index != NO_VALUE]).tolist()
        distinct = list({texts[place] for place in used} - {""})
        numbers = parse_numbers(distinct)
        if numbers is None:
            values = in_order(distinct, is_day_first(distinct))
        else:
            order = np.lexsort((np.array(distinct, np.dtypes.StringDType()).argsort().argsort(), numbers))
            values, numbers = [distinct[place] for place in order.tolist()], numbers[order]
        code = {value: place for place, value in enumerate(values)}
        codes = np.array([*(code.get(text, NO_VALUE) for text in texts), NO_VALUE], np.int32)
        return cls(name, tuple(values), codes[index], numbers)

    @classmethod
    def of_numbers(cls, name: str, numbers: NDArray[np.floating]) -> Self:
        """Return the column of these [N] numbers, with no value for NaN."""
        known, codes = np.isfinite(numbers), np.full(len(numbers), NO_VALUE, np.int32)
        distinct, codes[known] = np.unique(numbers[known].astype(np.float64), return_inverse=True)
        return cls(name, tuple(f"{number:.10g}" for number in distinct.tolist()), codes, distinct)

    @property
    def numbers(self) -> NDArray[np.float64] | None:
        """Each row's number or NaN, shape [N]. None if the column is text."""
        return None if self.value_numbers is None else np.append(self.value_numbers, np.nan)[self.codes]

    def text(self, row: int) -> str:
        code = int(self.codes[row])
        return "" if code == NO_VALUE else self.values[code]

    def at(self, rows: NDArray[np.integer]) -> Self:
        """Return the column of these rows, which may repeat."""
        return replace(self, codes=self.codes[rows])


def parse_numbers(texts: Sequence[str]) -> NDArray[np.float64] | None:
    """Return the number in each of a column's distinct texts or NaN, or None if they are not numbers.

    A comma is a decimal mark, unless every comma of the column could separate thousands.
    """
    texts = [_SPACED.sub("", _NEGATIVE.sub(r"-\1\2", text.translate(_PLAIN))) for text in texts]
    if any(map(_POINTED.fullmatch, texts)):
        texts = [text.replace(".", "") for text in texts]
    elif all(_THOUSANDS.fullmatch(text) for text in texts if "," in text):
        texts = [text.replace(",", "") for text in texts]
    numbers = np.array(
        [float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else np.nan for text in texts]
    )
    others = np.flatnonzero(~np.isfinite(numbers))
    numbers[others], found = np.nan, len(texts) - len(others)
    unread = (texts[place].casefold() for place in others.tolist())
    words = sum(text not in _NOT_MEASURED and not text.startswith("#") for text in unread)  # as Excel's #N/A
    return numbers if found and found >= _NUMERIC_SHARE * (found + words) else None


def in_order(texts: Iterable[str], day_first: bool | None) -> list[str]:
    """Return texts sorted without letter case, digits as numbers, and dates by their year first."""

    def key(text: str) -> tuple[str, str]:
        plain = text
        with suppress(FewshotError):  # a date that could be either stays as it is written
            plain = year_first(text, day_first)
        return _DIGITS.sub(lambda digits: digits[0].zfill(20), plain.casefold()), text

    return sorted(texts, key=key)


def doubtful_date(texts: Collection[str]) -> str | None:
    """Return one of a column's dates, if their order depends on whether the day or the month is first."""
    if is_day_first(texts) is not None:
        return None
    doubtful = next((text for text in texts if year_first(text, True) != year_first(text, False)), None)
    return doubtful if doubtful and in_order(texts, True) != in_order(texts, False) else None


def doubtful_number(texts: Collection[str]) -> str | None:
    """Return one of a column's numbers, such as 1,250, if none shows what its comma means."""
    marked = [text for text in texts if "," in text or "." in text]
    return marked[0] if marked and all(map(_DECIMAL_OR_THOUSANDS.fullmatch, marked)) else None
