"""Decoding a video file: about one frame a second, and the time at which it was filmed."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedReader
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.images.metadata import parse_time

if TYPE_CHECKING:
    import cv2

MOST_FRAMES = 300  # of a clip; a longer one gives a frame every few seconds

# Only these containers, since FFmpeg would also follow a playlist to other files and hosts.
_CONTAINER = re.compile(rb"....(ftyp|moov|mdat|wide|free|skip|pnot)|RIFF....AVI ", re.DOTALL)
_MOST_BAD_PACKETS = 100  # in a row
_MOST_CELLS = 64  # across; two frames are compared by the mean colours of square cells
_LEAST_CELL = 8  # pixels a side, which averages out the noise of compression
_STRIP = 0.07  # of the height at the top and the bottom, where a camera prints its clock
_LEAST_CHANGE = 8  # of 255, in any cell
_LONGEST_STILL_END = 10  # seconds

# In order of trust. The first holds the local time with its offset, where the last is in true UTC.
_TIME_FIELDS = "comapplequicktimecreationdate", "recorded_date", "mastered_date", "encoded_date"
_DATE_AND_TIME = re.compile(r"\d{4}[-:/]\d\d[-:/]\d\d[ T]\d\d:\d\d:\d\d")
_AVI_HEADER_BYTES = 2**16


class SampledFrame(NamedTuple):
    seconds: float  # from the clip's start, in tenths
    number: int  # among all of the clip's frames, from 0
    image: Image.Image  # upright


class Video:
    """An open video file. `problem` says why it gives no frames, if that is known at once."""

    def __init__(self, file: BufferedReader) -> None:
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # its remarks name no file
        import cv2  # slow to import

        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self._capture = cv2.VideoCapture()
        self.problem: str | None = None
        start = file.read(12)
        file.seek(0)
        if not start:
            self.problem = "the file is empty"
        elif not _CONTAINER.match(start):
            self.problem = "not an MP4, MOV or AVI video, or its header is damaged"
        elif not self._capture.open(file, cv2.CAP_FFMPEG, []):  # type: ignore[call-overload]
            self.problem = "the video is damaged or was cut off; copy it again from its source"
        self.frame_rate = self._capture.get(cv2.CAP_PROP_FPS)
        self._frame_count = self._capture.get(cv2.CAP_PROP_FRAME_COUNT)

    def close(self) -> None:
        self._capture.release()

    def frames(self) -> Iterator[SampledFrame | None]:
        """Yield each second's frame, or None where it hardly differs from the last one that was yielded.

        A long still stretch at the end keeps its last frame, which tells how long the clip is.
        """
        kept_cells, kept_seconds, skipped = None, 0.0, None
        for seconds, number, pixels in self._each_second():
            cells = _cells(pixels)
            if kept_cells is not None and np.abs(cells - kept_cells).max() < _LEAST_CHANGE:
                skipped = seconds, number, pixels
                yield None
            else:
                kept_cells, kept_seconds, skipped = cells, seconds, None
                yield SampledFrame(seconds, number, _as_image(pixels))
        if skipped and skipped[0] - kept_seconds > _LONGEST_STILL_END:
            yield SampledFrame(skipped[0], skipped[1], _as_image(skipped[2]))

    def _each_second(self) -> "Iterator[tuple[float, int, cv2.typing.MatLike]]":
        """Yield a time, a frame number and BGR pixels. It never seeks, since that is not exact."""
        import cv2

        duration = self._frame_count / self.frame_rate if self.frame_rate > 0 else 0
        step = max(1, math.ceil(duration / MOST_FRAMES))
        start, due, number, taken, failures = None, 0.0, -1, 0, 0
        while taken < MOST_FRAMES and failures < _MOST_BAD_PACKETS:
            if not self._capture.grab():
                failures += 1
                continue
            number, failures = number + 1, 0
            milliseconds = self._capture.get(cv2.CAP_PROP_POS_MSEC)
            start = milliseconds if start is None else start
            seconds = (milliseconds - start + 0.5) // 100 / 10
            if seconds >= due:
                is_decoded, pixels = self._capture.retrieve()
                if is_decoded:
                    due, taken = (seconds // step + 1) * step, taken + 1
                    yield seconds, number, pixels


def start_time(file: BufferedReader) -> float | None:
    """Return when a video begins, in seconds since 1970 on the camera's clock. A date alone is no time.

    Cameras write their own clock into fields that are meant for UTC, so no zone is ever applied.
    """
    from pymediainfo import MediaInfo

    texts = []
    with suppress(Exception):  # damaged tags do not make the frames unreadable
        file.seek(0)
        tags = MediaInfo.parse(file, parse_speed=0).general_tracks[0].to_data()
        texts = [str(tags.get(field)) for field in _TIME_FIELDS]
    file.seek(0)
    header = file.read(_AVI_HEADER_BYTES).partition(b"movi")[0]
    if header.startswith(b"RIFF"):  # some cameras keep EXIF's time in a chunk of their own, such as strd
        texts.append(header.decode("latin-1"))
    times = (parse_time(written) for text in texts for written in _DATE_AND_TIME.findall(text))
    return next((time for time in times if time and time > 0), None)


def _cells(pixels: "cv2.typing.MatLike") -> NDArray[np.int16]:
    import cv2

    height, width = pixels.shape[:2]
    strip, side = int(height * _STRIP), max(width // _MOST_CELLS, _LEAST_CELL)
    grid = math.ceil(width / side), math.ceil(height / side)
    return cv2.resize(pixels[strip : height - strip], grid, interpolation=cv2.INTER_AREA).astype(np.int16)


def _as_image(pixels: "cv2.typing.MatLike") -> Image.Image:
    height, width = pixels.shape[:2]
    return Image.frombytes("RGB", (width, height), pixels.tobytes(), "raw", "BGR")
