"""Decoding a folder's new clips in the background. The watcher's next scan lists their frames."""

from pathlib import Path

from fewshot_gui.backbones import Cache
from fewshot_gui.images.scanning import read_clips
from fewshot_gui.index.runner import Runner
from fewshot_gui.items import Scan
from fewshot_gui.progress import Progress, Report

_TASK = "Decoding"
_TRIM_EVERY = 50  # clips


class ClipReader:
    def __init__(self, folder: Path, runner: Runner) -> None:
        self._folder = folder
        self._runner = runner

    def progress(self, scan: Scan) -> Progress | None:
        """Return how far the decoding has come, or None if the scan lists every clip's frames."""
        if not scan.unread_clips:
            return None
        task = self._runner.running(_TASK)
        return (task and task.progress) or Progress(_TASK, 0, len(scan.unread_clips), "clip")

    def resume(self, scan: Scan) -> None:
        if scan.unread_clips:
            self._runner.keep_running(_TASK, lambda report: self.read(scan, report))

    def read(self, scan: Scan, report: Report) -> None:
        """Decode the clips that a scan has not listed, and keep their frames within the cache's limit."""
        for done in read_clips(self._folder, scan.unread_clips, report):
            if done % _TRIM_EVERY == 0:
                Cache().trim()
