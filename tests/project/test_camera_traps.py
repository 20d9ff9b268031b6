import shutil
from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import Image

from fewshot_gui import FewshotError, Project
from fewshot_gui.project.queries.comparing import cross_validation
from fewshot_gui.project.queries.plots import Plots
from tests.cards import draw_frame, label_visits
from tests.project.plain import snapshot_of


def confirmed(project):
    return {each.path: each.label for each in project.predictions() if each.status == "confirmed"}


def empty_class(project):
    index = snapshot_of(project).empty_class
    return None if index is None else project.classes[index]


def test_sequences_need_no_embedding_and_follow_the_gap(traps, visits):
    assert traps.sequences() == list(map(list, visits))
    traps.set_sequence_gap(600)
    assert [*visits[2], *visits[3]] in traps.sequences()
    assert traps.undo()
    assert len(traps.sequences()) == len(visits)


def test_a_shift_moves_one_station_and_outlasts_closing(traps, visits, tmp_path):
    traps.sequences()
    before = traps.predictions().sequences.time
    traps.shift_clock("south", -3600)
    traps.close()
    with Project.open(tmp_path / "survey.fewshot") as project:
        project.sequences()
        moved = project.predictions().sequences.time - before
        assert moved[:-1].tolist() == [0] * 15 + [-3600] * 11


def test_the_columns_of_time_follow_a_shift(traps):
    def times():
        return [datetime.fromisoformat(traps.metadata(path)["time"]) for path in ends]

    def dates():
        return {share.group for share in traps.shares(by="date")} - {""}

    ends = traps.sequences()[0][0], traps.sequences()[-2][0]
    traps.label(ends[0], "fox")
    (north, south), before = times(), dates()
    traps.shift_clock("south", 400 * 86_400)
    assert times() == [north, south + timedelta(400)]
    assert f"{south + timedelta(400):%Y-%m-%d}" in dates() - before
    traps.undo()
    assert (times(), dates()) == ([north, south], before)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda project: project.shift_clock("west", 1), "stations are: 'north', 'south'"),
        (lambda project: project.shift_clock("north", float("nan")), "at most 100 years"),
        (lambda project: project.set_sequence_gap(-1), "from 0 to"),
        (lambda project: project.set_stations("site"), "no metadata column 'site'"),
        (lambda project: project.set_stations(0), "1 or more deep"),
        (lambda project: project.set_empty_class("nothing"), "no class named"),
        (lambda project: project.set_count("south/IMG_0015.JPG", 2), "Label the sequence"),
    ],
)
def test_a_wrong_setting_is_refused(traps, call, cause):
    with pytest.raises(FewshotError, match=cause):
        call(traps)
    assert not traps.undo()


def test_stations_can_come_from_a_column(traps):
    traps.set_stations("folder 3")
    traps.sequences()
    sequences = traps.predictions().sequences
    assert sequences.stations == ("100RECNX", "101RECNX")
    assert sequences.placed.sum() == 15  # south has no such folder


def test_the_empty_class_follows_a_renaming_and_a_merge(traps, visits):
    label_visits(traps, visits)
    traps.rename_class("empty", "wind")
    assert empty_class(traps) == "wind"
    traps.add_class("nothing")
    traps.merge_classes("wind", "nothing")
    assert empty_class(traps) == "nothing"
    traps.delete_class("nothing")
    traps.add_class("badger")
    assert empty_class(traps) is None
    assert all(traps.undo() for _ in range(5))
    assert empty_class(traps) == "empty"


@pytest.fixture
def coin_flips(tmp_path):
    """Sixteen bursts of noise whose classes mean nothing, so only a leak could get them right."""
    random, labels = np.random.default_rng(0), {"a": [], "b": []}
    for visit in range(18):
        scene = random.integers(0, 250, (8, 8, 3), np.uint8).repeat(4, 0).repeat(4, 1)
        for frame in range(4):
            file = tmp_path / "flips" / f"{visit:02}-{frame}.jpg"
            draw_frame(file, "", datetime(2024, 1, 1) + timedelta(hours=visit, seconds=frame))
            with Image.open(file) as drawn:
                Image.fromarray(scene + frame).save(file, exif=drawn.info["exif"])
            labels["ab"[visit % 2]] += [file.name] * (visit < 16 and frame < 3)
    with Project.create(tmp_path / "flips.fewshot", tmp_path / "flips", model="pixels") as project:
        project.label_many(labels)
        project.embed()
        yield project


def test_no_test_has_one_sequence_on_both_sides(coin_flips):
    def trial():
        return cross_validation(coin_flips.predictions()).trial("nearest-neighbour")

    assert trial().accuracy == 1
    coin_flips.set_camera_traps()
    coin_flips.embed()
    assert trial().accuracy < 0.8
    assert trial().high - trial().low > 0.4  # of 16 sequences, and not of 48 frames
    assert Plots(coin_flips.predictions())._unseen().sum() == 8


@pytest.mark.parametrize("several", [False, True])
def test_a_wrong_sequence_is_suspect_though_its_frames_agree(tmp_path, several):
    labels = {"fox": [], "hare": []}
    for visit in range(14):
        for frame in range(4):
            name, file = ("fox", "hare")[visit % 2], tmp_path / "card" / f"{visit:02}-{frame}.jpg"
            draw_frame(file, name, datetime(2024, 1, 1) + timedelta(hours=visit, seconds=frame))
            labels["hare" if visit == 0 else name].append(file.name)
    options = {"model": "pixels" if several else None, "camera_traps": True, "multi_label": several}
    with Project.create(tmp_path / "card.fewshot", tmp_path / "card", **options) as project:
        project.label_many(labels)
        if several:
            project.reject(labels["hare"], "fox")
        project.embed()
        suspects = list(project.suspects())
        assert set(suspects[:4]) == {f"00-{frame}.jpg" for frame in range(4)}
        assert len(suspects) <= 5  # the rule allows one false alarm


def test_an_audit_says_that_it_counts_frames(traps, visits):
    label_visits(traps, visits[:4])
    traps.embed()
    audit = traps.start_audit(0.5, min_confidence=0)
    assert audit.unit == "frame"
    assert "unit is the single frame" in audit.statement


def test_repeats_never_join_two_visits(traps, visits):
    traps.set_camera_traps(False)
    shutil.copy(traps.folder / next(iter(visits[0])), traps.folder / "copy.jpg")
    traps.embed()
    timed = [[path for path in found if path not in visits[-1]] for found in traps.repeats()]
    assert timed == [["copy.jpg", *visits[0]], *map(list, visits[1:-1])]


def test_turning_camera_traps_on_makes_an_empty_class_that_gives_way_to_blank(card, tmp_path):
    folder, visits = card
    with Project.create(tmp_path / "card.fewshot", folder, model="pixels") as project:
        project.set_camera_traps()
        assert project.classes == ["empty"]
        project.label(list(visits[5]), "blank")
        assert empty_class(project) == "blank"
