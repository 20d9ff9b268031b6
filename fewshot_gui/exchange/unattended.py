"""Sorting a folder's files as they arrive, by a project's verdicts as they were when the sort began."""

import os
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewshot_gui.errors import FewshotError, explained
from fewshot_gui.exchange.formats import sorting
from fewshot_gui.exchange.ledger import LEDGER, Entry, Ledger, table_line
from fewshot_gui.exchange.manifest import Manifest
from fewshot_gui.exchange.selection import rounded
from fewshot_gui.filesystem import long_path
from fewshot_gui.images import UnreadableImage, digest, image_files, read_file
from fewshot_gui.images.clips import read_clip, read_frame
from fewshot_gui.images.files import image_version
from fewshot_gui.images.scanning import quick_scan
from fewshot_gui.index.runner import Priority
from fewshot_gui.items import Scan, counted, is_guess
from fewshot_gui.items.file_table import NO_FILES
from fewshot_gui.items.paths import frame_path, is_clip_name, split_frame_path
from fewshot_gui.locations import resolved
from fewshot_gui.parallel import in_parallel
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.project.judging import FileAnswers, FileJudge, FileVerdict
from fewshot_gui.project.pipeline import Pipeline

TABLE = "sorted.csv"

_SORTING = "Sorting"
_BATCH = 16  # files
_POLL_SECONDS = 0.1
_QUIET_SECONDS = 0.3  # for which a file must stay as it is
_BROKEN_SECONDS = 60  # the same, for a file that cannot be read, and so may be half written
_BROKEN_SECONDS_UNWATCHED = 5
_REST_PER_SCAN = 3
_REST_PER_FULL_SCAN = 30


@dataclass
class SortSummary:
    """What one run has done."""

    target: Path
    table: Path
    by_folder: Counter[str] = field(default_factory=Counter)
    sorted: int = 0  # files
    earlier: int = 0  # files that an earlier run had sorted
    unreadable: int = 0
    private: int = 0
    waiting: int = 0  # files that were left for the next run

    def __str__(self) -> str:
        folders = ", ".join(f"{count:,} {name}" for name, count in self.by_folder.most_common())
        files = counted(self.sorted, "file")
        notes = {
            "could not be read as images": self.unreadable,
            "may show a private class, and have no copy": self.private,
            "had been sorted before": self.earlier,
            "are left for the next run": self.waiting,
        }
        sentences = [f"Sorted {files} into {self.target}" + (f": {folders}." if folders else ".")]
        sentences += [f"{count:,} {note}." for note, count in notes.items() if count]
        return " ".join([*sentences, f"The table is {self.table}."])


class _Arrival(NamedTuple):
    """A file that has not been sorted in this version."""

    path: str
    version: int
    still_since: float  # on the monotonic clock
    problem: str | None  # why the scan does not take it as an image
    is_broken: bool = False  # it could not be read when it was last tried


class UnattendedSort:
    """Copies each file of a folder into its class's folder, once. Only making it uses the pipeline."""

    def __init__(
        self,
        pipeline: Pipeline,
        folder: Path,
        target: Path,
        table: Path | None = None,
        report: Report = ignore,
        answers: Mapping[bytes, FileAnswers] | None = None,
        *,
        copy_unchecked: bool = False,
    ) -> None:
        self._folder, self._target = resolved(folder), resolved(target)
        check_target(self._folder, self._target)
        private = [summary.name for summary in pipeline.images.classes if summary.is_private]
        if private and not copy_unchecked:
            raise FewshotError(
                f"{private[0]!r} is private, and a sort would copy any picture in which the model misses it. "
                "Add --copy-unchecked, and look through the copies before you share them."
            )
        self.summary = SortSummary(target, table or target / TABLE)
        self._judge = FileJudge(pipeline, answers, report)
        self._copies = sorting.SortedFolder(self._target, self._judge.classes)
        self._waiting: dict[str, _Arrival] = {}
        self._listed: set[int] = set()  # hashes of the paths that have been seen
        self._next_scan = self._next_full_scan = 0.0

    def run(self, report: Report = ignore, *, watch: bool) -> None:
        """Sort what is there, and with `watch` go on. `report` is called often, and stops it by raising."""
        self._target.mkdir(parents=True, exist_ok=True)
        try:
            with Ledger(self._target, self.summary.table) as ledger, self._judge:
                self._write_manifest(ledger)
                try:
                    self._finish(ledger, is_restart=True)
                    self._sort_arrivals(ledger, report, watch=watch)
                finally:
                    self.summary.waiting = len(self._waiting)
                    self._write_manifest(ledger)
        except sqlite3.Error as error:
            raise FewshotError(f"{self._target / LEDGER}: {error}. Sort into another folder.") from error

    def _sort_arrivals(self, ledger: Ledger, report: Report, *, watch: bool) -> None:
        patience = _BROKEN_SECONDS if watch else _BROKEN_SECONDS_UNWATCHED
        self.summary.earlier = self._notice(quick_scan(self._folder), ledger)
        while watch or self._waiting:
            done = self.summary.sorted
            report(Progress(_SORTING, done, 0 if watch else done + len(self._waiting), "file"))
            batch = self._take_ready(patience)
            if batch:
                self._sort(batch, ledger, patience)
            else:
                time.sleep(_POLL_SECONDS)
            if watch and time.monotonic() >= self._next_scan:
                self._scan_again(ledger)

    def _scan_again(self, ledger: Ledger) -> None:
        """Look for new names, and less often for files that were written again, which takes longer."""
        started, files = time.monotonic(), NO_FILES
        is_full = started >= self._next_full_scan
        with suppress(FewshotError):  # a drive that is disconnected may come back
            files = quick_scan(
                self._folder, skip=None if is_full else lambda path: hash(path) in self._listed
            )
        self._notice(files, ledger)
        seconds = time.monotonic() - started
        if is_full:
            self._next_full_scan = time.monotonic() + _REST_PER_FULL_SCAN * seconds
        else:
            self._next_scan = time.monotonic() + _REST_PER_SCAN * seconds

    def _notice(self, files: Scan, ledger: Ledger) -> int:
        """Add the files that are new or have changed to those that wait. Return how many others there are."""
        versions = zip(files.paths, files.versions.tolist(), strict=True)
        found = {split_frame_path(path)[0]: version for path, version in versions}
        problems = {other.path: other.reason for other in files.left_out}
        for path in (*files.unread_clips, *problems):
            version = self._version(path)
            if version is not None and os.path.isfile(long_path(self._folder / path)):  # noqa: PTH113
                found[path] = version
        done = 0
        for path, version in reversed(found.items()):
            if hash(path) not in self._listed:
                names = [file.name for file in image_files(self._folder / path)]
                self._listed.update(hash(path.removesuffix(names[0]) + name) for name in names)
            if version in ledger.contents_of(path).values():
                done += 1
            elif path not in self._waiting:
                self._waiting[path] = _Arrival(path, version, time.monotonic(), problems.get(path))
        return done

    def _take_ready(self, patience: float) -> list[_Arrival]:
        """Return a few files that have stayed as they are for long enough, the last to be seen first."""
        ready: list[_Arrival] = []
        changed: dict[str, int | None] = {}
        for arrival in reversed(self._waiting.values()):
            quiet = time.monotonic() - arrival.still_since
            if quiet < _QUIET_SECONDS:
                continue
            version = self._version(arrival.path)
            if version != arrival.version:
                changed[arrival.path] = version
            elif not arrival.is_broken or quiet >= _patience(arrival, patience):
                ready.append(arrival)
            if len(ready) == _BATCH:
                break
        for path, version in changed.items():
            arrival = self._waiting.pop(path)
            if version is not None:
                self._waiting[path] = _Arrival(path, version, time.monotonic(), arrival.problem)
        return ready

    def _sort(self, batch: list[_Arrival], ledger: Ledger, patience: float) -> None:
        known = {arrival.path: ledger.contents_of(arrival.path) for arrival in batch}
        judged = in_parallel(lambda arrival: self._read(arrival, known[arrival.path]), batch)
        entries = []
        for arrival, (content, verdict) in zip(batch, judged, strict=True):
            if self._version(arrival.path) != arrival.version:
                continue
            if verdict is None:
                ledger.note_version(arrival.path, content, arrival.version)
                self.summary.earlier += 1
            elif verdict.problem and time.monotonic() - arrival.still_since < _patience(arrival, patience):
                self._waiting[arrival.path] = arrival._replace(is_broken=True)
                continue
            else:
                entries.append(self._entry(arrival, content, verdict, repeats=len(known[arrival.path])))
            del self._waiting[arrival.path]
        ledger.begin(entries)
        self._finish(ledger)

    def _read(self, arrival: _Arrival, known: dict[bytes, int]) -> tuple[bytes, FileVerdict | None]:
        """Return a file's digest and its verdict, which is None if this content has been sorted."""
        file = self._folder / arrival.path
        content = b""
        try:
            if arrival.problem:  # such as a raw file
                raise UnreadableImage(arrival.problem)
            if is_clip_name(file.name):
                return self._read_clip(file, known)
            data = read_file(file)
            content = digest(data)
            return content, None if content in known else self._judge(file, data, content)
        except UnreadableImage as error:
            content = content or digest(repr(_size_and_time(file)).encode())
            verdict = FileVerdict("unreadable", is_private=self._judge.has_private, problem=error.reason)
            return content, None if content in known else verdict

    def _read_clip(self, file: Path, known: dict[bytes, int]) -> tuple[bytes, FileVerdict | None]:
        """Give a clip every class that a frame has, or none if a frame is unknown. Good takes every frame."""
        clip = read_clip(file)
        if clip.problem:
            raise UnreadableImage(clip.problem)
        content = digest(clip.content.encode())
        if content in known:
            return content, None
        frames = []
        for seconds in clip.seconds:
            data = read_frame(file, seconds)
            frames.append(self._judge(file.with_name(frame_path(file.name, seconds)), data, digest(data)))
        labels = dict(
            sorted((label for frame in frames for label in frame.labels.items()), key=itemgetter(1))
        )
        normal = self._judge.normal
        if normal in labels and len(labels) > 1:
            del labels[normal]
        elif normal in labels:
            labels[normal] = min(frame.labels.get(normal, 0) for frame in frames)
        if not all(frame.labels for frame in frames):
            labels = {}
        oddest = max(frames, key=lambda frame: frame.novelty or 0)
        is_private = any(frame.is_private for frame in frames)
        status = "predicted" if labels else "unknown"
        return content, replace(oddest, status=status, labels=labels, is_private=is_private)

    def _entry(self, arrival: _Arrival, content: bytes, verdict: FileVerdict, *, repeats: int) -> Entry:
        """Return what becomes of a file. One whose name has been used goes into a numbered subfolder."""
        labels = [
            (name, verdict.status)
            for name, confidence in verdict.labels.items()
            if not is_guess(verdict.status) or np.float32(confidence) >= np.float32(sorting.LEAST_CONFIDENCE)
        ]
        place: str | None = f"version {repeats + 1}/{arrival.path}" if repeats else arrival.path
        problem = verdict.problem or ("it may show a private class" if verdict.is_private else None)
        if verdict.is_private or sorting.why_not_copied(self._folder / arrival.path):
            place = None
        folders = self._copies.folders_of([name for name, _ in labels]) if place else []
        captured = verdict.captured and datetime(1970, 1, 1) + timedelta(seconds=verdict.captured)
        cells: list[object] = [arrival.path, "; ".join(verdict.labels), verdict.status, verdict.nearest]
        cells += [rounded(verdict.confidence), rounded(verdict.novelty), captured]
        cells += ["; ".join(f"{folder}/{place}" for folder in folders), problem]
        self.summary.sorted += 1
        self.summary.by_folder.update(folders)
        self.summary.unreadable += verdict.problem is not None
        self.summary.private += verdict.is_private
        return Entry(arrival.path, content, arrival.version, place, labels, table_line(cells))

    def _finish(self, ledger: Ledger, *, is_restart: bool = False) -> None:
        """Copy the files of the unfinished entries, and append their lines."""
        for entry in ledger.unfinished():
            names = [name for name, _ in entry.labels]
            if entry.place is None or (is_restart and self._copies.holds(entry.place, names)):
                continue
            if self._version(entry.path) == entry.version and set(names) <= set(self._judge.classes):
                self._copies.copy(self._folder / entry.path, entry.place, names)
            else:  # the verdict is about a picture that has gone
                ledger.forget(entry)
        ledger.finish()

    def _write_manifest(self, ledger: Ledger) -> None:
        """Say which labels are a person's, so that importing the folder takes no guess for an answer."""
        manifest = Manifest(unlisted="predicted")
        self._copies.name_folders(manifest)
        for entry in ledger.copied():
            assert entry.place
            manifest.images[entry.place] = entry.path
            manifest.labels[entry.place] = entry.labels
        manifest.write(self._target)

    def _version(self, path: str) -> int | None:
        with suppress(OSError):
            return image_version(self._folder / path)
        return None


def start_sorting(
    pipeline: Pipeline, target: Path, copy_unchecked: bool, report: Report = ignore
) -> Callable[[], str]:
    """Have the runner sort the project's own folder until `stop_sorting`. Return a wait for the summary."""
    if pipeline.runner.running(_SORTING):
        raise FewshotError("This folder is already being sorted.")
    if pipeline.images.progress or pipeline.inspector.progress:
        raise FewshotError("The folder is still being read. Start sorting when that has finished.")
    sort = UnattendedSort(
        pipeline, pipeline.images.files.folder, target, report=report, copy_unchecked=copy_unchecked
    )

    def work(report: Report) -> str:
        try:
            with suppress(CancelledError):
                sort.run(report, watch=True)
        except OSError as error:
            raise explained(error) from error
        return str(sort.summary)

    return partial(pipeline.runner.submit(_SORTING, work, Priority.LOW).result, report)


def stop_sorting(pipeline: Pipeline) -> None:
    task = pipeline.runner.running(_SORTING)
    if task:
        task.cancel()


def check_target(folder: Path, target: Path) -> None:
    """Refuse a target in which copies could replace other files, or be sorted again."""
    folder, target = resolved(folder), resolved(target)
    if target.is_relative_to(folder) or folder.is_relative_to(target):
        raise FewshotError(f"{target}: overlaps the folder of images. Sort into a folder outside it.")
    if not target.exists() or (target / LEDGER).exists():
        return
    if not target.is_dir() or any(not file.name.startswith(".") for file in target.iterdir()):
        raise FewshotError(f"{target}: holds files that no sort wrote. Pick a new or empty folder.")


def _patience(arrival: _Arrival, patience: float) -> float:
    """Return how long to wait for a file that cannot be read. One that is no image never will be."""
    return min(patience, _BROKEN_SECONDS_UNWATCHED) if arrival.problem else patience


def _size_and_time(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = long_path(file).stat()
        return status.st_size, status.st_mtime_ns
    return None
