from datetime import datetime

import numpy as np
import pytest

from fewshot_gui import FewshotError
from fewshot_gui.items.clocks import parse_zone, to_datetime, to_seconds
from fewshot_gui.items.dates import is_day_first, on_camera_clock, parse_date
from fewshot_gui.items.stations import Stations
from fewshot_gui.sequences.effort import without_outages
from fewshot_gui.sequences.resets import find_resets


def resets(days, names=None):
    names = names or [f"IMG_{number:04}.JPG" for number in range(len(days))]
    captured = np.array([to_seconds(datetime.fromisoformat(day)) for day in days])
    cards = Stations.of([""], np.zeros(len(days), int))
    return [rows.tolist() for rows in find_resets(names, cards, captured)]


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ("2024-05-01 2024-05-09 2017-06-01 2017-06-04", [[2, 3]]),
        ("2024-05-01 2024-01-01 2024-01-20", [[1, 2]]),
        ("2024-05-01 2000-01-01 2000-01-03 2024-05-20", [[1, 2]]),
        ("2024-05-01 2020-01-01 2020-01-09 2020-01-01", [[1, 2], [3]]),
        ("2019-01-01 2019-01-05 2024-05-01", [[0, 1]]),
        ("2023-12-30 2024-01-01 2024-01-02", []),
        ("2024-01-01 2024-02-01 2024-06-01", []),
        ("2022-06-01 2024-06-01", []),
        ("2024-05-01 2024-04-01", []),
    ],
)
def test_a_reset_is_a_jump_to_another_year_or_to_new_year(days, expected):
    assert resets(days.split()) == expected


def test_a_counter_that_wraps_and_a_second_card_are_no_reset():
    assert resets(["2024-06-01", "2023-06-01"], ["IMG_0001.JPG", "IMG_9999.JPG"]) == []
    assert resets(["2024-06-01", "2023-06-01"], ["a/IMG_0412.JPG", "b/IMG_0001.JPG"]) == []


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("2024/3/14", "2024-03-14 00:00:00"),
        ("14.3.24 7:05", "2024-03-14 07:05:00"),
        ("3/14/2024 12:30 AM", "2024-03-14 00:30:00"),
        ("14-Mar-2024", "2024-03-14 00:00:00"),
        ("March 14, 2024 2:00 pm", "2024-03-14 14:00:00"),
        ("2024-03-14T22:00:00Z", "2024-03-15 03:30:00"),
        ("2024-03-14 22:00:00.000 UTC", "2024-03-15 03:30:00"),
        ("2024-03-14T08:00:00+0200", "2024-03-14 11:30:00"),
    ],
)
def test_a_date_is_put_on_the_cameras_clock(text, start):
    assert str(to_datetime(on_camera_clock(parse_date(text), parse_zone("UTC+5:30"), is_end=False))) == start


def test_one_date_settles_the_order_of_day_and_month_for_all():
    assert is_day_first(["01/03/2024", "14/03/2024"]) is True
    assert is_day_first(["01/03/2024", "03/14/2024"]) is False
    with pytest.raises(FewshotError, match="day or the month first"):
        parse_date("01/03/2024", day_first=is_day_first(["01/03/2024", "09/03/2024"]))


def test_outages_may_overlap_and_reach_past_the_ends():
    assert without_outages((10, 90), [(50, 60), (0, 19), (40, 55), (80, 200)]) == [(20, 39), (61, 79)]
