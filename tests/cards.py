"""Drawn frames of trail cameras, with their times in EXIF."""

import csv
import random
from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw

from fewshot_gui import Project

COATS = {"fox": (220, 90, 20), "hare": (240, 240, 250), "person": (30, 60, 220)}
VISITS = [
    # The folder, the time of the first frame, and what each frame shows. Frames are 2 s apart.
    ("north/DCIM/100RECNX", "2024-03-01 06:00:00", ["fox", "fox", "empty"]),
    ("north/DCIM/100RECNX", "2024-03-01 06:20:00", ["fox", "fox", "fox"]),
    ("north/DCIM/101RECNX", "2024-03-01 06:40:00", ["fox", "empty", "empty"]),
    ("north/DCIM/101RECNX", "2024-03-01 06:45:00", ["hare", "hare", "hare"]),
    ("north/DCIM/101RECNX", "2024-03-03 23:59:58", ["hare", "hare", "empty"]),
    ("south", "2024-03-02 12:00:00", ["empty", "empty", "empty"]),
    ("south", "2024-03-03 06:10:00", ["fox", "fox", "empty"]),
    ("south", "2024-03-05 18:00:00", ["hare", "hare", "hare"]),
    ("south", "2024-03-05 21:00:00", ["person", "person"]),
    ("south", None, ["fox"]),
]


def drawn(shows, seed):
    noise = random.Random(seed)
    frame = Image.new("RGB", (96, 72), (40, 90 + noise.randrange(8), 40))
    frame.paste(Image.frombytes("RGB", (8, 2), noise.randbytes(48)))
    if shows == "noise":
        return Image.frombytes("RGB", (8, 6), noise.randbytes(144)).resize(frame.size)
    if shows in COATS:
        left = 24 + noise.randrange(8)
        ImageDraw.Draw(frame).ellipse((left, 18, left + 44, 58), COATS[shows])
    return frame


def draw_clip(file, shown, time):
    """Write a clip that shows each of `shown` for two seconds. An MP4 or a MOV file gets the time."""
    import cv2

    file.parent.mkdir(parents=True, exist_ok=True)
    codec = cv2.VideoWriter.fourcc(*("MJPG" if file.suffix.lower() == ".avi" else "mp4v"))
    writer = cv2.VideoWriter(str(file), codec, 5, (96, 72))
    for place, shows in enumerate(shown):
        for _ in range(10):
            writer.write(np.asarray(drawn(shows, f"{file.name}{place}"))[..., ::-1].copy())
    writer.release()
    if time:
        data = bytearray(file.read_bytes())
        field = data.index(b"mvhd") + 8
        data[field : field + 4] = int((time - datetime(1904, 1, 1)).total_seconds()).to_bytes(4)
        file.write_bytes(data)


def draw_frame(file, shows, time):
    frame, exif = drawn(shows, file.name), Image.Exif()
    if time:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{time:%Y:%m:%d %H:%M:%S}"
    file.parent.mkdir(parents=True, exist_ok=True)
    frame.save(file, exif=exif)


@pytest.fixture
def card(tmp_path):
    """The folder of `VISITS`, and for each visit its frames' paths with what they show."""
    folder, visits = tmp_path / "survey", []
    for subfolder, start, shown in VISITS:
        first = sum(map(len, visits))
        visits.append({f"{subfolder}/IMG_{first + at:04}.JPG": name for at, name in enumerate(shown)})
        for at, (path, name) in enumerate(visits[-1].items()):
            draw_frame(
                folder / path, name, start and datetime.fromisoformat(start) + timedelta(seconds=2 * at)
            )
    return folder, visits


@pytest.fixture
def visits(card):
    return card[1]


@pytest.fixture
def traps(card, tmp_path):
    """An unread camera-trap project on `card`, with the quickest model."""
    with Project.create(tmp_path / "survey.fewshot", card[0], model="pixels", camera_traps=True) as project:
        yield project


def label_visits(project, visits):
    truth = {path: name for visit in visits for path, name in visit.items()}
    names = dict.fromkeys(truth.values())
    project.label_many({name: [path for path in truth if truth[path] == name] for name in names})


STUDY = {
    "title": "Foxes",
    "contact": "A field station",
    "time_zone": "UTC-8",
    "sampling_design": "targeted",
    "capture_method": "activityDetection",
    "individual_animals": False,
}


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def written(file, text):
    file.write_text(text, encoding="utf-8")
    return file


@pytest.fixture
def survey(traps, visits):
    label_visits(traps, visits)
    return traps


@pytest.fixture
def tables(tmp_path):
    stations = "Station;Latitude;Longitude\nNorth;46,5;-7,25\nsouth;-33,9;18,4\nelsewhere;0;0\n"
    species = "Class,Scientific name\nfox,Vulpes vulpes\nhare,Lepus\n"
    return {
        "stations": written(tmp_path / "s.csv", stations),
        "species": written(tmp_path / "t.csv", species),
    }
