"""A clip is read as frames, each of which stands for an image file."""

import shutil
from datetime import UTC, datetime

import pytest

from fewshot_gui.images import UnreadableImage, decode, digest, read_file, scan, video
from fewshot_gui.images.clips import read_clip
from fewshot_gui.images.headers import read_header
from fewshot_gui.images.scanning import quick_scan
from fewshot_gui.locations import cache_folder
from tests.cards import draw_clip

NOON = datetime(2024, 3, 1, 12)


def written(seconds):
    return None if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"


def test_frames_that_hardly_differ_are_skipped_and_nothing_is_unpacked(tmp_path):
    draw_clip(tmp_path / "a.mp4", ["empty", "fox", "hare"], NOON)
    assert (quick_scan(tmp_path).paths, quick_scan(tmp_path).unread_clips) == ([], ("a.mp4",))
    assert scan(tmp_path).paths == ["a.mp4#t=0", "a.mp4#t=2", "a.mp4#t=4"]
    frame = decode(tmp_path / "a.mp4#t=2")
    assert frame.image.getpixel((48, 38)) == pytest.approx((220, 90, 20), abs=12)
    assert written(frame.captured) == written(read_header(tmp_path / "a.mp4#t=2")["captured"])
    assert written(frame.captured) == "2024-03-01 12:00:02"
    assert [file.name for file in tmp_path.iterdir()] == ["a.mp4"]


def test_a_long_clip_is_sampled_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "MOST_FRAMES", 4)
    draw_clip(tmp_path / "a.avi", ["fox", "fox", "hare", "hare"] * 2, None)
    assert read_clip(tmp_path / "a.avi").seconds == (0, 4, 8, 12)


def test_a_frame_is_the_same_after_a_move_and_without_the_cache(tmp_path):
    draw_clip(tmp_path / "a.mov", ["fox", "hare"], NOON)
    first = read_file(tmp_path / "a.mov#t=2")
    for stored in (cache_folder() / "thumbnails").glob(f"*/{digest(first).hex()}-frame*"):
        stored.write_bytes(first[:-100])
    assert read_file(tmp_path / "a.mov#t=2") == first
    shutil.move(tmp_path / "a.mov", tmp_path / "é b.mov")
    assert digest(read_file(tmp_path / "é b.mov#t=2")) == digest(first) != digest(first + b"edited")


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda data: b"", "empty"),
        (lambda data: data[: len(data) // 2], "cut off"),
        (lambda data: b"ffconcat version 1.0\nfile other.mp4\n", "not an MP4"),
    ],
)
def test_a_damaged_clip_is_listed_with_its_reason(tmp_path, damage, reason):
    file = tmp_path / "a.mp4"
    draw_clip(file, ["fox", "hare"], NOON)
    file.write_bytes(damage(file.read_bytes()))
    assert scan(tmp_path).paths == ["a.mp4"]
    with pytest.raises(UnreadableImage, match=reason):
        read_file(file)


def test_a_cut_off_avi_gives_the_frames_that_it_has(tmp_path):
    file = tmp_path / "a.avi"
    draw_clip(file, ["fox", "hare"] * 4, None)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert read_clip(file).seconds[:3] == (0, 2, 4)


@pytest.mark.parametrize(
    ("name", "text"),
    [(b"IDIT", b"FRI MAR 01 12:00:00 2024\n\0"), (b"strd", b"AVIF\0\0002024:03:01 12:00:00\0")],
)
def test_an_avi_has_its_time_in_a_chunk_of_the_header(tmp_path, name, text):
    file = tmp_path / "a.avi"
    draw_clip(file, ["fox"], None)
    data = bytearray(file.read_bytes())
    start = data.index(b"JUNK", data.index(b"strf"))
    start = data.index(b"JUNK", start + 4) if name == b"IDIT" else start
    room = int.from_bytes(data[start + 4 : start + 8], "little") - len(text) - 8
    chunks = name + len(text).to_bytes(4, "little") + text + b"JUNK" + room.to_bytes(4, "little")
    data[start : start + len(chunks)] = chunks
    file.write_bytes(data)
    assert written(read_clip(file).start) == "2024-03-01 12:00:00"


@pytest.mark.parametrize(
    ("name", "size", "time"),
    [
        ("camera_mjpeg.avi", (320, 240), None),  # it has only a date
        ("ipad_hevc_rotated.mov", (720, 1280), "2023-09-22 18:34:05"),
        ("iphone6_h264_rotated.mov", (320, 568), "2019-07-24 11:25:40"),
        ("trail_baboon_mpeg4_tiny.avi", (106, 60), None),
        ("trail_deer_h264.mp4", (640, 360), "2023-10-12 07:47:28"),
    ],
)
def test_real_clips_open_upright_on_their_cameras_clock(data, name, size, time):
    frame = decode(data / "video" / f"{name}#t=0")
    assert (frame.size, written(frame.captured)) == (size, time)
