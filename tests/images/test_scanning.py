import os
import sys
from pathlib import Path

import pytest

from fewshot_gui.errors import FewshotError
from fewshot_gui.images import class_folders, file_version, scan


def touch(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(os.fsencode(path))


def test_each_image_is_found_once_with_its_size_and_time(tmp_path):
    paths = ["1.JPG", "2.Jpeg", "a.jpg", "a.png", "a/IMG_0001.JPG", "b.jpg/IMG_0001.JPG", "照片/猫.webp"]
    touch(tmp_path, *reversed(paths))
    found = scan(tmp_path)
    assert found.paths == paths
    assert found.sizes.tolist() == [len(os.fsencode(path)) for path in paths]
    assert found.versions.tolist() == [
        file_version((tmp_path / path).stat(), tmp_path / path) for path in paths
    ]


def test_system_litter_is_ignored(tmp_path):
    touch(tmp_path, "._x.jpg", "__MACOSX/x.jpg", ".thumbnails/x.png", "Thumbs.db", "@eaDir/x.jpg", "jpg")
    found = scan(tmp_path)
    assert (found.paths, found.left_out) == ([], ())


def test_bins_and_snapshots_are_ignored_but_not_folders_that_people_name(tmp_path):
    system = ["@Recycle", "@Recently-Snapshot", "#snapshot", "~snapshot", "#recycle", "$Recycle.Bin", ".zfs"]
    own = ["#12/a.jpg", "@home/a.jpg", "recycle/a.jpg", "snapshots/a.jpg"]
    touch(tmp_path, *own, *(f"share/{name}/trip/a.jpg" for name in system))
    found = scan(tmp_path)
    assert (found.paths, found.left_out) == (own, ())


def test_pictures_in_other_formats_are_reported(tmp_path):
    names = ["a.CR2", "b.wmv", "c.czi", "d.lif", "e.nd2", "f.MTS", "g.nii.gz", "h.oib"]
    touch(tmp_path, *names, "i.ome.zarr/0/0", "notes.txt", "notes.tar.gz")
    assert [each.path for each in scan(tmp_path).left_out] == [*names, "i.ome.zarr"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse or merge these names")
def test_names_stay_exactly_as_the_file_system_has_them(tmp_path):
    paths = sorted([os.fsdecode(b"caf\xe9.jpg"), "caf\u00e9.jpg", "cafe\u0301.jpg"])
    touch(tmp_path, *paths)
    assert scan(tmp_path).paths == paths


@pytest.mark.skipif(os.name != "posix", reason="links need special rights on Windows")
def test_links_are_followed_but_never_in_circles(tmp_path):
    touch(tmp_path, "photos/z/1.jpg", "elsewhere/2.jpg", "private/3.jpg")
    folder = tmp_path / "photos"
    links = {"alias": "z", "broken.jpg": "gone", "more": "../elsewhere", "self.jpg": "self.jpg"}
    for name, target in (links | {"up": "..", "z/loop": ".."}).items():
        (folder / name).symlink_to(target)
    found = scan(folder)
    assert found.paths == ["more/2.jpg", "z/1.jpg"]
    assert [each.path for each in found.left_out] == ["alias", "broken.jpg", "self.jpg", "up", "z/loop"]


def test_a_closed_subfolder_is_reported_and_the_rest_goes_on(tmp_path, monkeypatch):
    touch(tmp_path, "closed/1.jpg", "open/2.jpg")
    scandir = os.scandir

    def refuse_closed(path):  # permissions do not bind root, who runs the tests in a container
        if Path(path).name == "closed":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse_closed)
    found = scan(tmp_path)
    assert found.paths == ["open/2.jpg"]
    assert [(each.path, each.reason) for each in found.left_out] == [
        ("closed", "cannot be read: Permission denied")
    ]


@pytest.mark.parametrize(("name", "cause"), [("gone", "no such folder"), ("a.jpg", "this is a file")])
def test_a_wrong_path_is_named(name, cause, tmp_path):
    touch(tmp_path, "a.jpg")
    with pytest.raises(FewshotError, match=f"{name}: {cause}"):
        scan(tmp_path / name)


def test_classes_are_the_first_level_folders_that_hold_images(tmp_path):
    touch(tmp_path, "loose.jpg", "notes/a.txt", "__MACOSX/wren/._1.jpg")
    with pytest.raises(FewshotError, match="no class folders"):
        class_folders(tmp_path)
    touch(tmp_path, "wren/1.jpg", "wren/young/2.jpg")
    assert class_folders(tmp_path) == {"wren": [tmp_path / "wren/1.jpg", tmp_path / "wren/young/2.jpg"]}


def test_a_split_is_not_a_class(tmp_path):
    touch(tmp_path, "train/tit/1.jpg", "train/wren/2.jpg", "val/wren/3.jpg")
    assert {name: len(files) for name, files in class_folders(tmp_path).items()} == {"tit": 1, "wren": 2}
