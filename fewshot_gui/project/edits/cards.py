"""Copying a camera's card into a survey's folder."""

import filecmp
import os
import shutil
import uuid
from itertools import count
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.filesystem import long_path
from fewshot_gui.images.scanning import quick_scan
from fewshot_gui.items import Scan
from fewshot_gui.items.paths import split_frame_path
from fewshot_gui.progress import Progress, Report


def copy_card(card: Path, survey: Path, station: str, report: Report) -> int:
    """Copy the pictures that a station lacks into `STATION/DCIM/card N`, and return how many those were.

    All that lies below a DCIM folder belongs to the station above it, whatever the card's folders are called.
    """
    if card.is_relative_to(survey) or survey.is_relative_to(card):
        raise FewshotError(
            f"{card} overlaps the survey's folder. Choose the card, or a copy of it elsewhere."
        )
    parts = station.replace("\\", "/").split("/") if station else []
    if any(not part.strip() or part.startswith(".") or ":" in part for part in parts):
        raise FewshotError(f"{station!r} cannot be the name of a folder. Give the station a plain name.")
    on_card, home = _files(quick_scan(card)), survey.joinpath(*parts)
    if not on_card:
        raise FewshotError(f"{card} holds no images or clips.")
    by_name: dict[str, list[Path]] = {}
    for path in _files(quick_scan(home)) if os.path.isdir(home) else ():  # noqa: PTH112 (Path's can raise)
        by_name.setdefault(Path(path).name, []).append(long_path(home / path))

    places = (home / "DCIM" / f"card {number}" for number in count(1))
    target = next(place for place in places if not os.path.lexists(place))
    draft = target.with_name(f".{uuid.uuid4().hex}")  # hidden from scans until it is whole
    copied = 0
    try:
        for done, path in enumerate(on_card):
            report(Progress("Copying", done, len(on_card), "file"))
            original = long_path(card / path)
            if not any(
                filecmp.cmp(original, known, shallow=False) for known in by_name.get(original.name, ())
            ):
                long_path(draft / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(original, long_path(draft / path))
                copied += 1
        if copied:
            draft.rename(target)
    except OSError as error:
        raise FewshotError(f"{error.filename}: {error.strerror}. Nothing was added.") from error
    finally:
        shutil.rmtree(long_path(draft), ignore_errors=True)
    return copied


def _files(scan: Scan) -> list[str]:
    return sorted({*(split_frame_path(path)[0] for path in scan.paths), *scan.unread_clips})
