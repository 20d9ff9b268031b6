import csv
import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from fewshot_gui import FewshotError, export
from fewshot_gui.backbones.onnx_runtime import onnxruntime
from fewshot_gui.cli import main
from fewshot_gui.methods.normal import MOST_PATCHES, GoodPatches, InspectedImage, threshold_for
from fewshot_gui.project.queries.plots import odd_patches
from tests.inspection.parts import FAULT, GOOD, PAINTED, STAINED, draw_part, parts_project
from tests.project.plain import snapshot_of, start


@pytest.fixture
def parts(tmp_path):
    with parts_project(tmp_path) as project:
        project.set_normal("good")
        yield project


def by_path(project):
    return {prediction.path: prediction for prediction in project.predictions()}


def test_defects_come_first_and_the_heat_is_on_the_fault(parts):
    found = by_path(parts)
    assert set(sorted(found, key=lambda path: -found[path].novelty)[:5]) == {*STAINED, *PAINTED}
    assert {found[path].status for path in STAINED + PAINTED} == {"unknown"}
    assert sum(found[path].label == "good" for path in GOOD[10:]) >= 5

    row = list(found).index(STAINED[0])
    heat = odd_patches(parts.predictions(), np.array([row]))[row]
    y, x = np.unravel_index(heat.argmax(), heat.shape)
    assert ((x + 0.5) / 16, (y + 0.5) / 16) == pytest.approx(FAULT, abs=0.08)


def test_calling_a_flagged_image_good_takes_its_kind_of_flag_away_until_undo(parts):
    parts.label(STAINED[0], "good")
    found = by_path(parts)
    assert [found[path].label for path in STAINED] == ["good"] * 3
    assert {found[path].status for path in PAINTED} == {"unknown"}
    parts.undo()
    assert {by_path(parts)[path].status for path in STAINED} == {"unknown"}


def test_a_defect_class_takes_its_kind_and_the_summary_counts_misses(parts):
    parts.label(PAINTED[0], "paint")
    parts.label(GOOD[11], "invisible")
    assert by_path(parts)[PAINTED[1]].label == "paint"
    summary = snapshot_of(parts).inspection
    assert "miss 1 of 2 labelled defects (95% interval: 1% to 99%)" in summary.about_misses()
    assert summary.about_false_alarms().endswith("10, and 5% needs 19.")
    parts.set_normal("good", false_alarms=0.1)
    assert snapshot_of(parts).inspection.about_false_alarms().startswith("About 10%")


@pytest.mark.parametrize("level", ["class", "group"])
def test_a_table_gives_no_confidence_for_the_normal_class(parts, tmp_path, level):
    parts.label(PAINTED[0], "paint")
    parts.group_classes("paint", "defect")
    with export(parts, tmp_path / "out.csv", level=level).path.open(encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert {(row["nearest"] == "good", row["confidence"] == "") for row in rows} == {
        (True, True),
        (False, False),
    }
    assert all(row["novelty"] for row in rows)


def test_a_no_to_good_is_never_predicted_good(parts):
    parts.answer(no={"good": GOOD[11]})
    assert by_path(parts)[GOOD[11]].status == "unknown"


def test_tomorrows_folder_gets_todays_verdicts_without_todays_folder_or_cache(parts, tmp_path, monkeypatch):
    today = by_path(parts)
    parts.close()
    new = tmp_path / "new"
    new.mkdir()
    for name in (GOOD[12], STAINED[0]):
        shutil.copy(tmp_path / "parts" / name, new)
    shutil.rmtree(tmp_path / "parts")
    command = ["classify", str(new), "--support", str(tmp_path / "parts.fewshot")]
    assert main([*command, "--out", str(tmp_path / "new.csv")]) == 0
    assert main([*command, "--sort-into", str(tmp_path / "sorted")]) == 0
    for table in ("new.csv", "sorted/sorted.csv"):
        rows = list(csv.DictReader((tmp_path / table).read_text().splitlines()))
        assert {row["path"]: row["status"] for row in rows} == {GOOD[12]: "predicted", STAINED[0]: "unknown"}
        for row in rows:
            assert float(row["novelty"]) == pytest.approx(today[row["path"]].novelty, rel=0.02)
    assert (tmp_path / "sorted/good" / GOOD[12]).exists()
    assert (tmp_path / "sorted/unsure" / STAINED[0]).exists()


def test_classify_takes_a_normal_class_from_a_folder_of_examples(tmp_path, capsys):
    for seed in range(10):
        draw_part(tmp_path / f"support/good/{seed}.png", seed)
    draw_part(tmp_path / "new/a.png", 12)
    draw_part(tmp_path / "new/b.png", 16, "stain")
    command = ["classify", tmp_path / "new", "--support", tmp_path / "support", "--out", tmp_path / "o.csv"]
    assert main([*map(str, command), "--normal", "god"]) == 1
    assert main([*map(str, command), "--normal", "good", "--false-alarms", "0.01"]) == 0
    assert "1% needs 99" in capsys.readouterr().err
    rows = csv.DictReader((tmp_path / "o.csv").read_text().splitlines())
    assert [row["status"] for row in rows] == ["predicted", "unknown"]


def test_the_exported_model_takes_a_batch_and_gives_the_same_verdicts(parts, tmp_path):
    parts.label(PAINTED[0], "paint")
    export(parts, tmp_path / "parts.onnx", batches=True)
    model = onnxruntime.InferenceSession(tmp_path / "parts.onnx")
    about = model.get_modelmeta().custom_metadata_map
    paths, found = [GOOD[12], STAINED[0], PAINTED[1]], by_path(parts)
    batch = np.stack([np.asarray(Image.open(parts.folder / path)) for path in paths])
    _, _, novelty, predicted = model.run(None, {"image": batch})
    classes = np.array(json.loads(about["classes"]))
    assert [tuple(classes[row]) for row in predicted] == [found[path].labels for path in paths]
    assert novelty[1:] == pytest.approx([found[path].novelty for path in paths[1:]], rel=0.15)
    assert about["report"] == (tmp_path / "parts.report.md").read_text(encoding="utf-8")
    assert "| paint | 1 | not known | 0% (0% to 98%), 0 of 1 |" in about["report"]


def test_the_setting_is_checked_and_follows_its_class(tmp_path):
    with start(tmp_path) as project:
        project.set_normal("good")
        for name, false_alarms in (("other", 0.05), ("good", 5), ("good", 0), ("good", float("nan"))):
            with pytest.raises(FewshotError):
                project.set_normal(name, false_alarms=false_alarms)
        project.add_class("fine")
        project.merge_classes("good", "fine")
        assert snapshot_of(project).inspection.normal == 0
        project.delete_class("fine")
        assert snapshot_of(project).inspection is None
        project.allow_several_labels()
        with pytest.raises(FewshotError, match="one label"):
            project.set_normal("good")


@pytest.mark.parametrize(
    ("count", "false_alarms"), [(8, 0.05), (16, 0.05), (30, 0.05), (40, 0.01), (16, 0.2)]
)
def test_the_threshold_holds_within_a_factor_of_two(count, false_alarms):
    scores = np.random.default_rng(0).lognormal(-2, 0.3, (300, count + 200))
    flagged = np.mean([row[count:] > threshold_for(row[:count], false_alarms) for row in scores])
    assert false_alarms / 2 < flagged < 2 * false_alarms


def test_a_full_bank_stays_bounded_and_takes_in_a_new_kind_of_patch():
    torch.manual_seed(0)
    patches, rare = GoodPatches.none(), torch.eye(8)[7]
    for number in range(30):
        tokens = torch.nn.functional.normalize(torch.eye(8)[0] + 0.1 * torch.randn(256, 8))
        if number == 20:
            tokens[0] = rare
        patches = patches.with_image(InspectedImage(tokens, torch.zeros(1), number))
    assert len(patches.bank.vectors) == MOST_PATCHES
    assert patches.bank.distances(rare[None]) == 0
