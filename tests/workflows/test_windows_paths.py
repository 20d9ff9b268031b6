"""What differs about files on Windows. Most of it is checked on every system."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from fewshot_gui import FewshotError, Project, export, import_labels
from fewshot_gui.filesystem import extended, long_path, unextended
from fewshot_gui.locations import beside, data_folder, folder_name
from fewshot_gui.project import open_folder

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


def windows_error(kind, code):
    error = kind(13, "Refused")
    error.winerror = code
    return error


@pytest.mark.parametrize(
    ("typed", "long", "shown"),
    [
        ("C:/a/../b/c.jpg", r"\\?\C:\b\c.jpg", r"C:\b\c.jpg"),
        (r"\\server\share\a", r"\\?\UNC\server\share\a", r"\\server\share\a"),
        ("E:\\", "\\\\?\\E:\\", "E:\\"),
    ],
)
def test_the_long_form_of_a_path(typed, long, shown):
    assert extended(typed) == extended(long) == long
    assert unextended(long) == shown


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        (PureWindowsPath("E:/"), "E"),
        (PureWindowsPath("//server/survey"), "survey"),
        (PureWindowsPath("E:/DCIM"), "DCIM"),
        (PurePosixPath("/"), "root"),
    ],
)
def test_a_root_has_a_name(folder, name):
    assert folder_name(folder) == name


def test_the_results_of_a_drive_are_not_offered_a_place_on_it(tmp_path):
    assert beside(tmp_path / "photos") == tmp_path
    assert beside(Path(tmp_path.anchor)) != Path(tmp_path.anchor)


def test_a_project_opens_whatever_a_uri_would_make_of_its_path(folder, tmp_path):
    (place := tmp_path / "50% #1 & é").mkdir()
    Project.create(place / "a.fewshot", folder).close()
    Project.open(place / "a.fewshot").close()
    assert [each.name for each in place.iterdir()] == ["a.fewshot"]


def test_names_from_linux_that_are_not_utf8_stop_neither_opening_nor_importing(labelled, kinds, tmp_path):
    first, second = next(iter(kinds.values()))[2:4]
    labelled.label([first], "a")
    labelled.close()
    with closing(sqlite3.connect(file := tmp_path / "beetles.fewshot")) as database, database:
        change = "UPDATE locations SET path = ? WHERE path = ?"
        assert database.execute(change, (b"caf\xe9.jpg", first.encode())).rowcount == 1
    table = tmp_path / "labels.csv"
    table.write_text(f"path,label\nfile:///caf%E9%E8.jpg,b\n{second},b\n")
    with Project.open(file) as project:
        import_labels(project, table)
        labels = {each.path: each.label for each in project.predictions() if each.status == "confirmed"}
    assert (labels[first], labels[second]) == ("a", "b")


@on_windows
def test_a_project_on_a_network_share_is_edited(folder, kinds):
    """FEWSHOT_TEST_SHARE names a share, such as \\\\localhost\\C$, of the root of the tests' drive."""
    if not (share := os.environ.get("FEWSHOT_TEST_SHARE")):
        pytest.skip("needs a network share (set FEWSHOT_TEST_SHARE)")
    remote = Path(share + "\\", *folder.parts[1:])
    with Project.create(remote / "labels.fewshot", remote) as project:
        project.label(next(iter(kinds.values()))[:1], "a")
    with Project.open(remote / "labels.fewshot") as project:
        assert project.classes == ["a"]


def test_a_folder_that_only_seems_writable_keeps_its_project_elsewhere(folder, monkeypatch):
    mkdir = os.mkdir

    def refuse(path, *arguments):
        if Path(path).parent.name == folder.name:
            raise PermissionError(13, "Access is denied", path)
        mkdir(path, *arguments)

    monkeypatch.setattr(os, "mkdir", refuse)
    with open_folder(folder) as project:
        assert project.pipeline.store.database.file.is_relative_to(data_folder().resolve())
    with pytest.raises(FewshotError, match="Access is denied"):
        Project.create(folder / "other.fewshot", folder)


def test_projects_and_exports_are_never_made_in_an_owner_only_folder(labelled, tmp_path, monkeypatch):
    """On Windows, files keep the ACL of the folder that they were made in, and mode 700 sets one."""
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode=0o777: modes.append(mode) or mkdir(path, mode))
    export(labelled, tmp_path / "out.csv")
    export(labelled, tmp_path / "out", "folders")
    Project.create(tmp_path / "other.fewshot", labelled.folder).close()
    assert set(modes) == {0o777}


@on_windows
@pytest.mark.parametrize(("name", "format"), [("out.csv", "csv"), ("out", "huggingface")])
def test_exporting_over_an_open_file_says_so(labelled, tmp_path, name, format):
    export(labelled, target := tmp_path / name, format)
    held = next(target.rglob("*.jsonl")) if target.is_dir() else target
    before = held.read_bytes()
    with held.open("rb"), pytest.raises(FewshotError, match="open in another program") as refusal:
        export(labelled, target, format, overwrite=True)
    assert str(refusal.value).startswith(str(held))
    assert held.read_bytes() == before
    export(labelled, target, format, overwrite=True)


def test_without_the_privilege_links_are_hard_links_or_are_refused(labelled, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise windows_error(OSError, 1314)

    monkeypatch.setattr(Path, "symlink_to", refuse)
    export(labelled, tmp_path / "linked", "folders", links=True)
    assert [each.stat().st_nlink for each in (tmp_path / "linked").rglob("*.jpg")] == [2] * 12
    monkeypatch.setattr(Path, "hardlink_to", refuse)
    with pytest.raises(FewshotError, match=r"Links cannot be made there.*Export copies"):
        export(labelled, tmp_path / "other", "folders", links=True)
    assert not (tmp_path / "other").exists()


@pytest.fixture
def path_limit(monkeypatch):
    """Refuse long paths as Windows does by default. Neither Wine nor GitHub's machines do."""

    def limited(function):
        def call(path, *arguments, **options):
            for each in (path, *arguments[:1]):
                name = os.fspath(each) if isinstance(each, str | os.PathLike) else ""
                if len(name) >= 260 and not name.startswith("\\\\?\\"):
                    raise FileNotFoundError(2, "The system cannot find the path specified", name)
            return function(path, *arguments, **options)

        return call

    if sys.platform == "win32":
        for name in ("builtins.open", "io.open", "os.stat", "os.scandir", "os.mkdir", "os.rename"):
            module, function = name.split(".")
            monkeypatch.setattr(name, limited(getattr(sys.modules[module], function)))


def test_images_past_260_characters_are_read_labelled_and_exported(folder, kinds, tmp_path, path_limit):
    deep = "/".join(["a long name of a station or of a visit to it"] * 6)
    long_path(folder / deep).mkdir(parents=True)
    moved = {}
    for number, (name, paths) in enumerate(kinds.items()):
        moved[name] = [f"{deep}/{number}.jpg"]
        (folder / paths[0]).rename(long_path(folder / moved[name][0]))
    with Project.create(tmp_path / "deep.fewshot", folder) as project:
        project.embed()
        project.label_many(moved)
        statuses = [each.status for each in project.predictions()]
        assert (len(statuses), statuses.count("confirmed"), statuses.count("unreadable")) == (48, 6, 0)
        for format, target in (("folders", tmp_path / "out"), ("xmp", folder), ("xmp", folder)):
            exported = export(project, target, format, include="confirmed", overwrite=True)
            assert (exported.images, exported.left_out) == (6, ())
    for number, source in enumerate((tmp_path / "out", folder)):
        with Project.create(tmp_path / f"{number}.fewshot", folder) as project:
            import_labels(project, source)
            labels = {each.label: [each.path] for each in project.predictions() if each.status == "confirmed"}
            assert labels == moved
