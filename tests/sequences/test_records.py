import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot_gui import FewshotError
from fewshot_gui.items.camera_traps import daily_curve
from fewshot_gui.items.clocks import format_shift, parse_shift, parse_zone
from fewshot_gui.items.stations import Stations
from fewshot_gui.sequences.recognising import fires_like_a_trail_camera, names_a_trail_camera
from fewshot_gui.sequences.records import independent_records

SIGHTINGS = st.lists(
    st.tuples(st.integers(0, 1), st.integers(0, 1), st.integers(-5, 15).map(lambda n: 600 * n))
)


@given(SIGHTINGS, st.sampled_from([0, 10, 30, 35]), st.booleans())
def test_records_are_those_of_the_rule_applied_one_by_one(sightings, minutes, since_last):
    expected, compared = [], {}
    for station, species, time in sorted(set(sightings)):
        last = compared.get((station, species))
        if independent := last is None or time - last >= 60 * minutes:
            expected.append([station, species, time, 0 if last is None else time - last])
        if independent or since_last:
            compared[station, species] = time
    table = np.array(sightings, np.int64).reshape(-1, 3)
    found = independent_records(
        *table.T[:2], table[:, 2].astype(float), minutes, since_last_sighting=since_last
    )
    assert np.column_stack([table[found.first], found.delta]).tolist() == expected
    assert (table[found.first[found.record], :2] == table[:, :2]).all()


@given(st.integers(-(10**9), 10**9))
def test_a_shift_is_read_as_it_is_shown(seconds):
    assert parse_shift(format_shift(seconds)) == seconds


@pytest.mark.parametrize(
    ("text", "hours"), [("UTC", 0), ("utc-8", -8), ("+05:30", 5.5), ("GMT +1", 1), ("-0330", -3.5)]
)
def test_a_time_zone_is_an_offset(text, hours):
    assert parse_zone(text).utcoffset(None).total_seconds() == 3600 * hours


@pytest.mark.parametrize("text", ["", "Europe/Oslo", "PST", "UTC+15", "8"])
def test_any_other_time_zone_is_refused(text):
    with pytest.raises(FewshotError, match="offset from UTC"):
        parse_zone(text)


def test_a_trail_camera_is_told_from_a_persons():
    assert names_a_trail_camera(["RECONYX PC900"], [])
    assert names_a_trail_camera([""], ["wood/DCIM/100EK113"])
    assert not names_a_trail_camera(["Canon EOS R5"], ["DCIM/100CANON"])
    hours, stations = np.arange(0, 500, 5), Stations.of([""], np.zeros(300, int))

    def bursts(at):
        return (3600.0 * at[:, None] + np.arange(3)).ravel()

    assert fires_like_a_trail_camera(stations, bursts(hours))
    assert not fires_like_a_trail_camera(stations, bursts(hours // 12 * 24 + hours % 12 + 8))
    assert not fires_like_a_trail_camera(stations, np.full(300, np.nan))


def test_the_daily_curve_holds_every_record_and_wraps_around_midnight():
    curve = daily_curve(np.array([23.5, 24.5, 36]) * 3600)
    assert np.isclose(curve[:-1].mean() * 24, 3)
    assert np.isclose(curve[0], curve[-1])
    assert curve[0] > curve[len(curve) // 2] > 100 * curve[len(curve) // 4]
