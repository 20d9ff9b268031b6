import csv
import random
import shutil

import pytest

from fewshot_gui.cli import main


def rows(file):
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


@pytest.fixture
def support(folder, kinds, tmp_path):
    for name, paths in kinds.items():
        (tmp_path / "support" / name).mkdir(parents=True)
        for path in paths[:2]:
            shutil.copy(folder / path, tmp_path / "support" / name)
    return tmp_path / "support"


@pytest.mark.parametrize("examples", ["support", "beetles.fewshot"])
def test_it_gives_what_a_project_gives(labelled, folder, support, tmp_path, capsys, examples):
    (folder / "~empty.jpg").touch()
    before = sorted(folder.rglob("*"))
    assert (
        main(
            ["classify", str(folder), "--support", str(tmp_path / examples), "--out", str(tmp_path / "o.csv")]
        )
        == 0
    )
    *written, unreadable = rows(tmp_path / "o.csv")
    for row, expected in zip(written, labelled.predictions(), strict=True):
        assert (row["path"], row["label"] or None, row["status"]) == (
            expected.path,
            expected.label,
            expected.status,
        )
        assert float(row["confidence"]) == pytest.approx(expected.confidence, abs=1e-4)
    assert (unreadable["status"], unreadable["nearest"]) == ("unreadable", "")
    assert "Skipped: ~empty.jpg" in capsys.readouterr().err
    assert sorted(folder.rglob("*")) == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("nowhere --support support --out o.csv", "no such folder"),
        ("empty --support support --out o.csv", "holds no images"),
        ("beetles --support nowhere --out o.csv", "no such folder"),
        ("beetles --support empty --out o.csv", "no class folders"),
        ("beetles --support broken --out o.csv", "no usable example"),
        ("beetles --support twice --out o.csv", "is given as both 'a' and 'b'"),
        ("beetles --support taken.csv --out o.csv", "not a fewshot project"),
        ("beetles --support support --out nowhere/o.csv", "folder that exists"),
        ("beetles --support support --out taken.csv", "--overwrite"),
        ("beetles --support support --out o.csv --model nonesuch", "Unknown model"),
        ("beetles --support support --out o.csv --method nonesuch", "no such method"),
    ],
)
def test_a_mistake_gets_one_line(support, tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    for name in "ab":
        shutil.copytree(next(support.iterdir()), tmp_path / "twice" / name)
    (tmp_path / "broken" / "a").mkdir(parents=True)
    (tmp_path / "broken" / "a" / "1.jpg").touch()
    (tmp_path / "taken.csv").write_text("mine")
    assert main(["classify", *words.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "o.csv").exists()


def test_what_is_not_used_is_named_and_nothing_readable_is_an_error(support, tmp_path, capsys):
    (support / "to come").mkdir()
    (support / "loose.jpg").touch()
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "1.jpg").touch()
    out = tmp_path / "o.csv"
    assert main(["classify", str(tmp_path / "broken"), "--support", str(support), "--out", str(out)]) == 1
    said = capsys.readouterr().err
    assert all(each in said for each in ("to come: holds no", "loose.jpg: not in a class", "could be read"))
    assert not out.exists()


def test_a_mistyped_command_opens_no_window(capsys):
    assert main(["clasify"]) == 1
    assert "no such folder, project or command" in capsys.readouterr().err


@pytest.mark.parametrize(("method", "least"), [("prototypical", 0.84), ("matching", 0.78)])
def test_five_examples_a_class_sort_real_textures(data, tmp_path, method, least):
    textures = data / "eval" / "dtd10"
    for each in sorted(textures.glob("*/")):
        (tmp_path / "support" / each.name).mkdir(parents=True)
        for file in random.Random(0).sample(sorted(each.iterdir()), 5):
            shutil.copy(file, tmp_path / "support" / each.name)
    words = ["--support", str(tmp_path / "support"), "--out", str(tmp_path / "o.csv"), "--method", method]
    assert main(["classify", str(textures), *words]) == 0
    asked = [row for row in rows(tmp_path / "o.csv") if row["status"] != "confirmed"]
    assert len(asked) == 550
    assert sum(row["path"].startswith(f"{row['nearest']}/") for row in asked) / len(asked) >= least
