import csv
import shutil

import pytest
from scipy.stats import binomtest, poisson

from fewshot_gui import FewshotError, Project, export, import_metadata
from fewshot_gui.project.queries.shares import Shares
from tests.project.plain import drawn, write

SEEDS = {"a": [*range(0, 120, 2), *range(1, 41, 2)], "b": [*range(120, 140, 2), *range(41, 101, 2)]}
"""`a` has 60 up and 20 down, and `b` 10 and 30."""


def truth(path):
    return ["up", "down"][int(path.rpartition("/")[2].partition(".")[0]) % 2]


def answer(project, paths):
    project.label_many({name: [path for path in paths if truth(path) == name] for name in ("up", "down")})


def ends(project, **options):
    return {each.label: (each.low, each.high) for each in project.shares(**options)}


def statement(project):
    project.drain()
    return Shares(project.pipeline).table().statement


@pytest.fixture
def plain(tmp_path, request):
    for station, seeds in SEEDS.items():
        for seed in seeds:
            write(tmp_path / "photos" / station / f"{seed}.bmp", drawn(seed))
    options = {"model": "pixels"} | getattr(request, "param", {})
    with Project.create(tmp_path / "p.fewshot", tmp_path / "photos", **options) as project:
        project.embed()
        answer(project, ["a/0.bmp", "a/1.bmp"])
        yield project


def test_without_a_sample_there_are_counts_and_no_interval(plain):
    labels = [each.label for each in plain.predictions()]
    plain.sample(30)  # and nobody labels it
    assert [(each.group, each.label, each.share, each.low, each.high) for each in plain.shares()] == [
        (None, name, labels.count(name) / 120, None, None) for name in ("up", "down")
    ]
    assert "no interval" in statement(plain)


def test_a_sample_corrects_a_model_that_was_taught_wrongly(plain):
    plain.label([f"a/{seed}.bmp" for seed in range(3, 21, 2)], "down")
    plain.rename_class("up", "other")
    plain.unlabel("a/0.bmp")  # the model now calls every image down, or unknown
    answer(plain, sample := plain.sample(80))
    assert len(set(sample)) == 80
    found = {each.label: each for each in plain.shares()}
    assert sum(each.share for each in found.values()) == pytest.approx(1)
    assert found["up"].share == pytest.approx(70 / 120, abs=0.1)
    assert found["other"].low == found["other"].share == 0 < found["other"].high < 0.05
    assert all(each.confirmed / 120 <= each.low <= each.share <= each.high for each in found.values())


def test_labels_given_by_hand_after_the_sample_do_not_pull_the_shares(plain):
    answer(plain, plain.sample(40))
    plain.label([each.path for each in plain.predictions() if truth(each.path) == "down"], "down")
    up, down = plain.shares()
    assert (up.high, down.low) == pytest.approx((70 / 120, 50 / 120))
    assert up.share == pytest.approx(70 / 120, abs=0.03)


def test_only_the_start_of_a_partly_answered_sample_counts(plain):
    sample = plain.sample(100)
    answer(plain, sample[:30] + sample[70::4])
    assert "sample of 30 images." in statement(plain)
    plain.unlabel(sample[3])
    answer(plain, sample[30:])
    assert "sample of 100 images. No answer for 1 " in statement(plain)


def test_answering_only_one_class_of_the_sample_is_not_believed(plain):
    plain.label([path for path in plain.sample(60) if truth(path) == "up"], "up")
    low, high = ends(plain)["down"]
    assert low is None or low <= 50 / 120 <= high


def test_draws_add_up_and_survive_undo_and_reopening(plain, tmp_path):
    first, second = plain.sample(20), plain.sample(20)
    answer(plain, first + second)
    answer(plain, third := plain.sample(20))
    assert len({*first, *second, *third}) == 60
    assert "sample of 60 images" in statement(plain)
    plain.undo()
    assert "sample of 40 images" in statement(plain)
    with Project.open(tmp_path / "p.fewshot") as again:
        assert again.shares() == plain.shares()


def test_a_new_sample_takes_over_once_most_of_the_folder_is_labelled(plain):
    answer(plain, plain.sample(10))
    answer(plain, [each.path for each in plain.predictions() if each.status != "confirmed"][:80])
    answer(plain, plain.sample(20))
    assert "sample of 20 images" in statement(plain)
    answer(plain, rest := plain.sample(500))
    assert (len(rest), plain.sample(5)) == (8, [])
    assert [(each.low, each.share, each.high) for each in plain.shares()] == [
        (70 / 120,) * 3,
        (50 / 120,) * 3,
    ]


def test_a_sample_follows_moved_files_and_says_nothing_of_new_ones(plain):
    answer(plain, sample := plain.sample(40))
    (plain.folder / "b").rename(plain.folder / "moved")
    (plain.folder / next(path for path in sample if path.startswith("a/"))).unlink()
    for seed in range(200, 210):
        write(plain.folder / "new" / f"{seed}.bmp", drawn(seed))
    new = [(each.low, each.high) for each in plain.shares("folder") if each.group == "new"]
    assert new == [(0, 1), (0, 1)]
    assert "sample of 39 images. It says nothing about 10 images" in statement(plain)


def test_identical_files_count_one_each_and_are_asked_about_once(plain):
    for number in range(80):
        shutil.copy(plain.folder / "a/3.bmp", plain.folder / f"copy {number} of 3.bmp")
    sample = plain.sample(40)
    (copy,) = [path for path in sample if path.endswith((" 3.bmp", "/3.bmp"))]
    plain.label(copy, "down")
    answer(plain, set(sample) - {copy})
    plain.embed()
    assert len(sample) == 40
    assert plain.shares()[1].share == pytest.approx(130 / 200, abs=0.08)


def test_shares_by_folder_by_column_and_by_parent(plain, tmp_path):
    (tmp_path / "depths.csv").write_text("path,depth\n" + "".join(f"b/{seed}.bmp,5\n" for seed in SEEDS["b"]))
    import_metadata(plain, tmp_path / "depths.csv")
    answer(plain, plain.sample(100))
    by_folder, by_depth = plain.shares("folder"), plain.shares(by="depth")
    assert [(each.group, each.images) for each in by_folder[::2]] == [("a", 80), ("b", 40)]
    assert [each.share for each in by_folder] == pytest.approx([0.75, 0.25, 0.25, 0.75], abs=0.08)
    assert [(each.group, each.high) for each in by_depth[::2]] == [
        ("5", by_folder[2].high),
        ("", by_folder[0].high),
    ]
    plain.group_classes(["up", "down"], "halves")
    (whole,) = plain.shares(level="group")
    assert (whole.label, whole.share, whole.high) == ("halves", pytest.approx(1), pytest.approx(1))
    export(plain, tmp_path / "groups.csv", "shares", level="group")
    assert ",halves,1.0" in (tmp_path / "groups.csv").read_text(encoding="utf-8")
    with pytest.raises(FewshotError, match="tide"):
        plain.shares("tide")


@pytest.mark.parametrize("plain", [{"multi_label": True}], indirect=True)
def test_with_several_labels_a_class_needs_its_own_yeses_and_noes(plain):
    sample = plain.sample(100)
    plain.label([path for path in sample if truth(path) == "up"], "up")
    plain.reject([path for path in sample if truth(path) != "up"], "up")
    up, down = plain.shares()
    assert up.low <= up.share == pytest.approx(70 / 120, abs=0.08)
    assert (down.low, down.high) == (None, None)


def test_with_tiles_the_held_out_fits_keep_their_boxes(plain):
    plain.frame(tiles=2)
    plain.embed()
    answer(plain, sample := plain.sample(100))
    for path in sample[:8]:
        plain.label(path, truth(path), box=(0, 0, 0.5, 1))
    assert [each.share for each in plain.shares()] == pytest.approx([70 / 120, 50 / 120], abs=0.06)


def test_a_sample_needs_no_model_and_no_class(tmp_path):
    (tmp_path / "photos").mkdir()
    with Project.create(tmp_path / "p.fewshot", tmp_path / "photos", model="pixels") as project:
        assert (project.sample(5), project.shares(), project.shares("folder")) == ([], [], [])
        for seed in range(300, 340):
            write(project.folder / f"{seed}.bmp", drawn(seed))
        answer(project, project.sample(20))
        assert all(0 < each.low < each.high < 1 for each in project.shares())
        with pytest.raises(FewshotError, match="from 1 to"):
            project.sample(0)


def test_the_export_and_the_report_hold_the_shares(plain, tmp_path):
    export(plain, tmp_path / "report.html")
    assert "no interval" in (tmp_path / "report.html").read_text(encoding="utf-8")
    answer(plain, plain.sample(40))
    export(plain, tmp_path / "shares.csv", "shares", by="folder")
    with (tmp_path / "shares.csv").open(encoding="utf-8") as file:
        rows = [(row["group"], row["label"], float(row["high"])) for row in csv.DictReader(file)]
    assert rows == [(each.group, each.label, pytest.approx(each.high)) for each in plain.shares("folder")]
    export(plain, tmp_path / "report.html", overwrite=True)
    assert Shares(plain.pipeline).table().interval(0, 0) in (tmp_path / "report.html").read_text(
        encoding="utf-8"
    )


def test_an_audit_that_fails_gives_its_estimate(plain, tmp_path):
    audit = plain.start_audit(0.95, min_confidence=0)
    assert (audit.accuracy, audit.interval) == (None, (0, 1))
    while audit.outcome == "open":
        audit = plain.answer_audit(truth(audit.question) if audit.right < 6 else None)
    assert audit.outcome == "failed"
    assert audit.interval[0] < audit.accuracy == 6 / (6 + audit.wrong) < audit.interval[1]
    export(plain, tmp_path / "report.html")
    assert f"About {audit.accuracy:.0%} are right (95% interval: " in audit.statement
    assert audit.estimate in (tmp_path / "report.html").read_text(encoding="utf-8")


def exported_shares(project, tmp_path, **options):
    with export(project, tmp_path / "s.csv", "shares", overwrite=True, **options).path.open() as file:
        return {(row["group"], row["label"]): row for row in csv.DictReader(file)}


def test_counting_error_gives_exact_binomial_limits_but_none_for_guesses(plain, tmp_path):
    assert exported_shares(plain, tmp_path, counting=True)["", "up"]["low"] == ""
    answer(plain, [prediction.path for prediction in plain.predictions()])
    row = exported_shares(plain, tmp_path, counting=True)["", "up"]
    assert (float(row["low"]), float(row["high"])) == pytest.approx(binomtest(70, 120).proportion_ci())
    assert row["status"] == "confirmed"


def test_a_concentration_is_a_count_over_its_groups_volume_with_poisson_limits(plain, tmp_path):
    paths = [prediction.path for prediction in plain.predictions()]
    answer(plain, paths)
    lines = (f"{path},{2.5 if path.startswith('a/') else 10}" for path in paths)
    (tmp_path / "volumes.csv").write_text("\n".join(["path,litres", *lines]))
    import_metadata(plain, tmp_path / "volumes.csv")
    row = exported_shares(plain, tmp_path, by="folder", volume="litres")["a", "up"]
    counted = sum(path.startswith("a/") and truth(path) == "up" for path in paths)
    assert float(row["concentration"]) == pytest.approx(counted / 2.5)
    assert poisson.sf(counted - 1, 2.5 * float(row["low"])) == pytest.approx(0.025, abs=1e-5)
    assert poisson.cdf(counted, 2.5 * float(row["high"])) == pytest.approx(0.025, abs=1e-5)
    with pytest.raises(FewshotError, match=r"litres runs from 2\.5 to 10 in this folder"):
        exported_shares(plain, tmp_path, volume="litres")
