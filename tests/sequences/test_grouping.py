import pickle
from pathlib import Path

import numpy as np
import pytest

from fewshot_gui.items import FileTable, Scan
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.items.stations import Stations


def station_names(subfolders, level=None):
    stations = Stations.of_subfolders(subfolders, np.arange(len(subfolders)), level)
    return [stations.names[each] for each in stations.index]


@pytest.mark.parametrize(
    ("subfolders", "expected"),
    [
        ([""], [""]),
        (["DCIM/100RECNX", "DCIM/101RECNX"], ["", ""]),
        (["100EK113", "101EK113"], ["", ""]),
        (["a/dcim/100ABCDE", "a/101MEDIA", "b"], ["a", "a", "b"]),
        (["101NORTH", "102NORTH"], ["101NORTH", "102NORTH"]),
        (["a/100_0302", "a/101_3112", "100_4599"], ["a", "a", "100_4599"]),
        (["wood/1", "wood/2"], ["wood/1", "wood/2"]),
    ],
)
def test_a_station_is_a_subfolder_above_the_cameras_own(subfolders, expected):
    assert station_names(subfolders) == expected


def test_a_level_joins_the_visits_to_one_camera():
    assert station_names(["a/may/DCIM/100RECNX", "a/june", "b/may", ""], level=1) == ["a", "a", "b", ""]


def test_frames_within_the_gap_at_one_station_are_a_sequence():
    stations = Stations.of(["b", "a"], np.array([0, 0, 0, 1, 1, 1, 1, -1, -1]))
    captured = np.array([121, 0, 60, 61, np.nan, np.nan, 62, 5, 5])
    found = Sequences.of(stations, captured)
    groups = [found.frames(each).tolist() for each in range(found.count)]
    assert groups == [[7], [8], [3, 6], [4], [5], [1, 2], [0]]
    assert found.number.tolist() == [6, 5, 5, 2, 3, 4, 2, 0, 1]
    assert np.flatnonzero(~found.placed).tolist() == [4, 5, 7, 8]


def test_no_frames_are_no_sequences():
    assert Sequences.of(Stations.of([], np.zeros(0, int)), np.zeros(0)).count == 0


def test_without_cameras_an_item_is_its_own_sequence_and_a_clip_is_one():
    def sequences_of(paths, file_rows):
        count = len(paths)
        scan, zeros = Scan(paths, np.ones(count, int), np.ones(count, int), ()), np.zeros(count, int)
        digests = np.zeros(count, "V16")
        files = FileTable.of_scan(
            Path(), scan, (), digests=digests, captured=np.zeros(count), slots=zeros, hash_file=None
        )
        return pickle.loads(pickle.dumps(Sequences.without_stations(files, np.array(file_rows, np.int32))))

    stills = sequences_of([f"{number:04}.png" for number in range(1000)], range(1000))
    assert (stills.shared, stills.count, stills.frames(7).tolist()) == (None, 1000, [7])
    assert len(pickle.dumps(stills)) < 200
    boxes = sequences_of(["a.png", "b.mp4#t=1", "b.mp4#t=10", "b.mp4#t=2", "c.png"], [0, 0, 1, 2, 3, 3, 4])
    assert [boxes.frames(number).tolist() for number in range(boxes.count)] == [[0], [1], [2, 4, 5, 3], [6]]
