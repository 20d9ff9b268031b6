import numpy as np
import pytest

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
