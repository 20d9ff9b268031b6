import random
import sqlite3
from contextlib import closing

import pytest

from fewshot_gui import FewshotError, Project
from fewshot_gui.project import Picture
from fewshot_gui.storage import schema


@pytest.fixture
def file(tmp_path):
    (tmp_path / "1.png").write_text("one")
    with Project.create(tmp_path / "p.fewshot", tmp_path) as project:
        project.label("1.png", "a")
    return tmp_path / "p.fewshot"


def run(statement):
    def change(file):
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute(statement)

    return change


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.write_bytes(b""), "not a fewshot project"),
        (lambda file: file.write_text("path,label\n" * 100), "not a fewshot project"),
        (run("PRAGMA application_id = 7"), "not a fewshot project"),
        (run("PRAGMA user_version = 99"), "newer version"),
        (lambda file: file.write_bytes(file.read_bytes()[:10_000]), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:4096].ljust(file.stat().st_size, b"x")), "damaged"),
        (run("DELETE FROM classes"), "damaged"),
        (run("DELETE FROM settings WHERE key = 'folder'"), "damaged"),
        (run("DELETE FROM settings WHERE key = 'model'"), "damaged"),
        (run("UPDATE settings SET value = '{'"), "damaged"),
        (run("UPDATE classes SET colour = 'red; image: url(x)'"), "damaged"),
        (run("UPDATE locations SET path = CAST('../../secret.png' AS BLOB)"), "damaged"),
        (run("DELETE FROM locations"), "damaged"),
        (run("INSERT INTO items VALUES (2, 1, 0.5, 0, 0.25, 1)"), "damaged"),
        (run("CREATE TRIGGER t AFTER INSERT ON steps BEGIN DELETE FROM answers; END"), "damaged"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_untouched(file, spoil, message):
    spoil(file)
    before = file.read_bytes()
    with pytest.raises(FewshotError, match=message):
        Project.open(file)
    assert file.read_bytes() == before


def test_creating_never_replaces_a_file_or_leaves_one_behind(file, tmp_path):
    with pytest.raises(FewshotError, match="already exists"):
        Project.create(file, tmp_path)
    with pytest.raises(FewshotError, match="no such folder"):
        Project.create(tmp_path / "q.fewshot", tmp_path / "nowhere")
    with pytest.raises(FewshotError, match="no project file"):
        Project.open(tmp_path / "q.fewshot")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["1.png", "p.fewshot"]


def test_a_migration_backs_up_first_and_is_all_or_nothing(file, monkeypatch):
    released, new_table = schema.MIGRATIONS, "CREATE TABLE later (x)"
    with monkeypatch.context() as later:
        later.setattr(schema, "VERSION", len(released) + 1)
        later.setattr(schema, "MIGRATIONS", (*released, (new_table, "NONSENSE")))
        with pytest.raises(FewshotError):
            Project.open(file)
        later.setattr(schema, "MIGRATIONS", (*released, (new_table,)))
        with Project.open(file) as project:
            assert project.classes == ["a"]
    with pytest.raises(FewshotError, match="newer"):
        Project.open(file)
    with Project.open(f"{file}.format-{len(released)}.backup") as backup:
        assert backup.prediction("1.png").label == "a"


def test_an_edit_on_a_full_disk_fails_visibly_and_loses_nothing(file):
    resource = pytest.importorskip("resource")
    large = Picture("noise.pgm", b"P5 600 600 255 " + random.Random(0).randbytes(360_000))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Project.open(file) as project:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file.stat().st_size + 8192, limits[1]))
        try:
            with pytest.raises(FewshotError, match="disk is full"):
                project.label([large], "b")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert project.classes == ["a"]
        project.label([large], "c")
    with Project.open(file) as project:
        assert project.classes == ["a", "c"]
        assert project.prediction("1.png").label == "a"


def test_a_stored_name_with_a_no_break_space_is_kept_and_answers_to_a_plain_one(file):
    run("UPDATE classes SET name = 'red\xa0fox'")(file)
    with Project.open(file) as project:
        project.label("1.png", "red fox")
        assert project.classes == ["red\xa0fox"]


def test_labels_follow_their_pictures_while_the_file_cannot_be_written(file, monkeypatch):
    monkeypatch.setattr("fewshot_gui.storage.database._WAIT_FOR_OTHER_WRITER", 0)
    file.with_name("1.png").rename(file.with_name("2.png"))
    with closing(sqlite3.connect(file)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        with Project.open(file) as project:
            assert [(each.path, each.label) for each in project.predictions()] == [("2.png", "a")]
            writer.rollback()
            project.label("2.png", "b")
    with Project.open(file) as project:
        assert [(each.path, each.label) for each in project.predictions()] == [("2.png", "b")]
