"""The frames of video clips as image files, at paths such as clip.mp4#t=2.5.

A clip is decoded once. The cache then has its list of frames, and each frame as a JPEG for as long as
there is room.
"""

import errno
import hashlib
import io
import json
import os
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import xxhash
from PIL import ExifTags, Image

from fewshot_gui.filesystem import file_version, long_path
from fewshot_gui.images.video import SampledFrame, Video, start_time
from fewshot_gui.locations import cache_folder

_VERSION = 1  # of the entries in the cache

# A frame's JPEG has a segment of its own after the JFIF header: this mark, its digest, and a checksum.
_JFIF_BYTES = 20
_MARK = b"\xff\xef\x00\x28Fewshot frame\0"
_DIGEST_AT = _JFIF_BYTES + len(_MARK)
_CHECKSUM_AT = _DIGEST_AT + 16
_PICTURE_AT = _CHECKSUM_AT + 8


class Clip(NamedTuple):
    """What reading a video file has shown. One that cannot be read has a `problem` and no frames."""

    problem: str | None = None
    content: str = ""  # the file's hash
    start: float | None = None  # seconds since 1970 on the camera's clock
    width: int = 0  # upright
    height: int = 0
    frame_rate: float = 0
    seconds: tuple[float, ...] = ()  # of the frames that were taken
    numbers: tuple[int, ...] = ()  # of the same frames, among all of the clip's

    def captured(self, seconds: float) -> float | None:
        """Return a frame's capture time, in whole seconds as a still has it."""
        return None if self.start is None else self.start + int(seconds)

    def digest(self, seconds: float) -> bytes:
        """Return a frame's digest. It rests on the file, since decoders differ slightly in their pixels."""
        return xxhash.xxh3_128_digest(f"{self.content} {seconds:g}".encode())


_clips: dict[str, Clip] = {}  # by `_key`; a failure is remembered only here, since its cause may go away
_decoding_again = threading.Lock()


def known_clip(file: Path, version: int) -> Clip | None:
    """Return a version of a clip if it has been read, without opening it."""
    key = _key(file, version)
    if key not in _clips:
        with suppress(OSError, ValueError, TypeError):
            clip = Clip(*json.loads(_list_file(key).read_bytes()))
            _clips[key] = clip._replace(seconds=tuple(clip.seconds), numbers=tuple(clip.numbers))
    return _clips.get(key)


def read_clip(file: Path, on_step: Callable[[], None] = lambda: None) -> Clip:
    """Return a clip, and decode it if need be. `on_step` is called meanwhile, and cancels by raising."""
    try:
        version = file_version(long_path(file).stat(), long_path(file))
    except OSError as error:
        return Clip(f"cannot be read: {error.strerror}")
    clip = known_clip(file, version)
    if clip is None:
        key = _key(file, version)
        clip = _clips[key] = _decode(file, on_step)[0]
        if not clip.problem:
            _store(_list_file(key), json.dumps(clip).encode())
    return clip


def read_frame(file: Path, seconds: float) -> bytes:
    """Return a frame of a clip as a JPEG. Raises OSError."""
    long_path(file).stat()
    content = read_clip(file).digest(seconds)
    jpeg = _stored_frame(content)
    if jpeg is None:
        with _decoding_again:  # the other threads mostly want frames of the same clip
            jpeg = _stored_frame(content) or _decode(file, lambda: None, wanted=seconds)[1]
    if jpeg is None:
        raise OSError(errno.ENOENT, f"the clip has no frame at {seconds:g} s")
    return jpeg


def frame_digest(data: bytes) -> bytes | None:
    """Return the digest that a frame's JPEG carries. Other data has none, nor has an edited frame."""
    if not data.startswith(_MARK, _JFIF_BYTES):
        return None
    is_intact = data[_CHECKSUM_AT:_PICTURE_AT] == xxhash.xxh3_64_digest(data[_PICTURE_AT:])
    return data[_DIGEST_AT:_CHECKSUM_AT] if is_intact else None


def _decode(
    file: Path, on_step: Callable[[], None], wanted: float | None = None
) -> tuple[Clip, bytes | None]:
    """Put a clip's frames in the cache. Return the clip, and the JPEG of the frame at `wanted` seconds."""
    if not os.path.isfile(long_path(file)):  # noqa: PTH113 (Path's raises when denied)
        return Clip("not a regular file"), None  # reading a pipe would never end
    found = None
    try:
        with (
            long_path(file).open("rb") as stream,
            long_path(file).open("rb") as second_stream,
            closing(Video(stream)) as video,
        ):
            if video.problem:
                return Clip(video.problem), None
            content = hashlib.file_digest(second_stream, xxhash.xxh3_128).hexdigest()
            clip = Clip(None, content, start_time(second_stream), frame_rate=video.frame_rate)
            for frame in video.frames():
                on_step()
                if frame:
                    jpeg = _encode(clip, frame)
                    _store(_frame_file(clip.digest(frame.seconds)), jpeg)
                    found = jpeg if frame.seconds == wanted else found
                    clip = _with_frame(clip, frame)
    except OSError as error:
        return Clip(f"cannot be read: {error.strerror}"), None
    if not clip.seconds:
        return Clip("no frame of the video can be decoded; copy it again, or convert it to H.264"), None
    return clip, found


def _with_frame(clip: Clip, frame: SampledFrame) -> Clip:
    return clip._replace(
        width=frame.image.width,
        height=frame.image.height,
        seconds=(*clip.seconds, frame.seconds),
        numbers=(*clip.numbers, frame.number),
    )


def _encode(clip: Clip, frame: SampledFrame) -> bytes:
    exif, captured = Image.Exif(), clip.captured(frame.seconds)
    if captured is not None:
        written = f"{datetime.fromtimestamp(captured, UTC):%Y:%m:%d %H:%M:%S}"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = written
    buffer = io.BytesIO()
    frame.image.save(buffer, "JPEG", quality=92, exif=exif)
    header, picture = buffer.getvalue()[:_JFIF_BYTES], buffer.getvalue()[_JFIF_BYTES:]
    return header + _MARK + clip.digest(frame.seconds) + xxhash.xxh3_64_digest(picture) + picture


def _stored_frame(content: bytes) -> bytes | None:
    with suppress(OSError):
        jpeg = _frame_file(content).read_bytes()
        if frame_digest(jpeg) == content:
            return jpeg
    return None


def _store(file: Path, data: bytes) -> None:
    """Write to the cache. A failed or partial write does no harm, since reading checks each entry."""
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)


def _key(file: Path, version: int) -> str:
    return xxhash.xxh3_128_hexdigest(os.fsencode(f"{long_path(file.absolute())} {version}"))


def _list_file(key: str) -> Path:
    return cache_folder() / "clips" / f"{key}-{_VERSION}.json"


def _frame_file(content: bytes) -> Path:
    """Return a place among the thumbnails, so that frames count towards the cache's limit as those do."""
    return cache_folder() / "thumbnails" / content[:1].hex() / f"{content.hex()}-frame-{_VERSION}"
