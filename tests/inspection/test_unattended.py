import csv
import io
import shutil
from collections import Counter

import pytest
from PIL import Image

from fewshot_gui import FewshotError, export, import_labels
from fewshot_gui.cli import main
from fewshot_gui.exchange import unattended
from fewshot_gui.exchange.formats.folders import class_folders_in
from fewshot_gui.exchange.formats.sorting import SortedFolder
from fewshot_gui.exchange.ledger import Ledger
from fewshot_gui.exchange.unattended import UnattendedSort
from fewshot_gui.items.imported import Layout
from tests.project.plain import drawn, start, with_status, write


class Stopped(BaseException):
    pass


@pytest.fixture
def taught(tmp_path, monkeypatch):
    monkeypatch.setattr(unattended, "_QUIET_SECONDS", 0.02)
    monkeypatch.setattr(unattended, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(unattended, "_BROKEN_SECONDS_UNWATCHED", 0.05)
    (tmp_path / "new").mkdir()
    with start(tmp_path, 30) as project:
        project.label_many({"above": paths(0, 20, 2), "=below": paths(1, 20, 2)})
        yield project


def paths(*numbers):
    return [f"{number}.bmp" for number in range(*numbers)]


def sorter(project):
    return UnattendedSort(
        project.pipeline,
        project.folder.with_name("new"),
        project.folder.with_name("sorted"),
        copy_unchecked=True,
    )


def sort(project):
    run = sorter(project)
    run.run(watch=False)
    return run.summary


def copies(root):
    files = (root / "sorted").glob("*/**/*.*")
    return {file.relative_to(root / "sorted").as_posix(): file.read_bytes() for file in files}


def table(root):
    return list(csv.DictReader(io.StringIO((root / "sorted/sorted.csv").read_text(encoding="utf-8"))))


def test_each_file_is_copied_once_and_a_reused_name_keeps_both_pictures(taught, tmp_path):
    for name, data in {"a.bmp": drawn(40), "day/b.bmp": drawn(41), "c.bmp": b"BM", "d.cr2": b"raw"}.items():
        write(tmp_path / "new" / name, data)
    assert "Sorted 4 files" in str(sort(taught))
    first = {
        "above/a.bmp": drawn(40),
        "=below/day/b.bmp": drawn(41),
        "unsure/c.bmp": b"BM",
        "unsure/d.cr2": b"raw",
    }
    assert copies(tmp_path) == first

    (tmp_path / "new/day/b.bmp").touch()
    write(tmp_path / "new/a.bmp", drawn(42))
    summary = sort(taught)
    assert (summary.sorted, summary.earlier) == (1, 3)
    assert copies(tmp_path) == first | {"above/version 2/a.bmp": drawn(42)}
    labels = Counter((row["path"], row["label"]) for row in table(tmp_path))
    assert labels == {("a.bmp", "above"): 2, ("day/b.bmp", "'=below"): 1, ("c.bmp", ""): 1, ("d.cr2", ""): 1}


@pytest.mark.parametrize("step", ["copy", "line"])
def test_a_run_that_dies_part_way_is_finished_by_the_next(step, taught, tmp_path, monkeypatch):
    for number in range(40, 44):
        write(tmp_path / f"new/{number}.bmp", drawn(number))
    copy, finish = SortedFolder.copy, Ledger.finish

    def copy_one(*arguments):
        copy(*arguments)
        raise Stopped

    def write_half(ledger):
        lines = b"".join(entry.line for entry in ledger.unfinished())
        if lines:
            with (tmp_path / "sorted/sorted.csv").open("ab") as file:
                file.write(lines[: len(lines) // 2 + 3])
            raise Stopped
        finish(ledger)

    with monkeypatch.context() as patch:
        patch.setattr(
            *((SortedFolder, "copy", copy_one) if step == "copy" else (Ledger, "finish", write_half))
        )
        with pytest.raises(Stopped):
            sort(taught)
    sort(taught)
    assert sorted(row["path"] for row in table(tmp_path)) == paths(40, 44)
    assert sorted(copies(tmp_path)) == ["=below/41.bmp", "=below/43.bmp", "above/40.bmp", "above/42.bmp"]


def test_watching_waits_for_a_file_that_is_half_written(taught, tmp_path):
    Image.open(io.BytesIO(drawn(40))).save(whole := io.BytesIO(), "PNG")
    run, data = sorter(taught), whole.getvalue()

    def camera():
        write(tmp_path / "new/slow.png", data[:100])
        for _ in range(20):
            yield
        write(tmp_path / "new/quick.bmp", drawn(41))
        while not run.summary.sorted:
            yield
        assert list(copies(tmp_path)) == ["=below/quick.bmp"]
        write(tmp_path / "new/slow.png", data)
        while run.summary.sorted < 2:
            yield

    steps = camera()
    with pytest.raises(StopIteration):
        run.run(lambda progress: next(steps), watch=True)
    assert copies(tmp_path) == {"=below/quick.bmp": drawn(41), "above/slow.png": data}


def test_a_persons_label_wins_and_guesses_do_not_come_back_as_answers(taught, tmp_path):
    taught.label("20.bmp", "=below")
    UnattendedSort(taught.pipeline, taught.folder, tmp_path / "sorted", copy_unchecked=True).run(watch=False)
    assert "=below/20.bmp" in copies(tmp_path)
    answers = with_status(taught, "confirmed")
    shutil.copy(taught.folder / "22.bmp", tmp_path / "sorted/above/after a kill.bmp")
    import_labels(taught, tmp_path / "sorted")
    assert with_status(taught, "confirmed") == answers


def test_a_private_class_is_listed_and_not_copied(taught, tmp_path):
    taught.set_private("above")
    write(tmp_path / "new/a.bmp", drawn(40))
    assert sort(taught).private == 1
    assert not copies(tmp_path)
    assert "private" in table(tmp_path)[0]["problem"]


def test_several_labels_and_tiles_get_the_projects_own_verdicts(taught, tmp_path):
    taught.allow_several_labels()
    taught.embed()
    own = {prediction.path: prediction for prediction in taught.predictions()}
    for name in paths(24, 28):
        shutil.copy(taught.folder / name, tmp_path / "new")
    sort(taught)
    assert {row["path"]: row["label"].lstrip("'") for row in table(tmp_path)} == {
        name: "; ".join(own[name].labels) for name in paths(24, 28)
    }


def test_a_target_that_could_lose_files_or_is_in_use_is_refused(taught, tmp_path, capsys):
    write(tmp_path / "mine/above/a.bmp", b"mine")
    command = ["classify", str(tmp_path / "new"), "--support", str(tmp_path / "p.fewshot")]
    for target, cause in (("mine", "no sort wrote"), ("new/sorted", "overlaps"), (".", "overlaps")):
        assert main([*command, "--sort-into", str(tmp_path / target)]) == 1
        assert cause in capsys.readouterr().err
    assert main([*command, "--watch"]) == 1
    (tmp_path / "sorted").mkdir()
    with (
        Ledger(tmp_path / "sorted", tmp_path / "sorted/sorted.csv"),
        pytest.raises(FewshotError, match="another program"),
    ):
        sort(taught)


@pytest.mark.parametrize("val_fraction", [0, 0.3])
def test_the_report_does_not_count_what_the_model_has_learned(val_fraction, taught, tmp_path, monkeypatch):
    """The model remembers each example, so it is right on labels without a pattern only if it saw them."""
    taught.label(paths(0, 20), "above")
    taught.label(paths(0, 20, 4) + paths(1, 20, 4), "=below")
    monkeypatch.setattr(
        "fewshot_gui.exchange.formats.onnx_tracing.write_model",
        lambda selection, judge, staged, report, batches: staged.path.touch(),
    )
    taught.embed()
    export(taught, tmp_path / "m.onnx", val_fraction=val_fraction)
    report = (tmp_path / "m.report.md").read_text(encoding="utf-8")
    assert ("cross-validation" in report) == (not val_fraction)
    assert "Tested on 20 labelled" in report or val_fraction
    assert report.count("100% (") < 4


def test_what_cannot_be_judged_is_not_copied_beside_a_private_class(taught, tmp_path):
    taught.set_private("above")
    write(taught.folder / "cut.bmp", drawn(40)[:70])
    write(taught.folder / "0.cr2", b"raw")
    UnattendedSort(taught.pipeline, taught.folder, tmp_path / "sorted", copy_unchecked=True).run(watch=False)
    export(taught, tmp_path / "exported", "sorted")
    for target in ("sorted", "exported"):
        assert not {"cut.bmp", "0.cr2"} & {file.name for file in (tmp_path / target).rglob("*")}


def test_an_edited_private_image_stays_private(taught, tmp_path):
    taught.set_private("above")
    taught.embed()
    (taught.folder / "0.bmp").write_bytes(drawn(41))  # which looks like the other class
    taught.embed()
    assert "1 changed after being labelled" in str(export(taught, tmp_path / "out.csv"))
    UnattendedSort(taught.pipeline, taught.folder, tmp_path / "sorted", copy_unchecked=True).run(watch=False)
    assert not list((tmp_path / "sorted").rglob("0.bmp"))


def test_renaming_or_dropping_a_sorted_folder_confirms_no_guess(taught, tmp_path):
    out = export(taught, tmp_path / "out", "sorted", min_confidence=0).path
    with pytest.raises(FewshotError, match="guesses"):
        class_folders_in([out], Layout(), taught.classes)
    answered = with_status(taught, "confirmed").keys()
    (out / "above").rename(out / "upper")
    import_labels(taught, out, on_conflict="replace")
    assert with_status(taught, "confirmed").keys() == answered
