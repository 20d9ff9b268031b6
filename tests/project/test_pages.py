"""Verifying by the page, through `Project`."""

import shutil

import pytest

from fewshot_gui import FewshotError, Project
from tests.project.test_objects import boxed, detected, trays  # noqa: F401


def answer(project, page, shows):
    name, paths = page
    project.label([path for path in paths if shows(path, name)], name)
    project.reject([path for path in paths if not shows(path, name)], name)


def verify(project, shows, size=48, most=1000):
    """Return each pair of an image and a class that was offered, and the actions that they took."""
    offered, actions = [], 0
    while most and (page := project.next_page(size)):
        name, paths = page
        assert 0 < len(paths) <= size
        offered += [(path, name) for path in paths]
        right = sum(shows(path, name) for path in paths)
        actions, most = actions + 1 + min(right, len(paths) - right), most - 1
        answer(project, page, shows)
    assert len(set(offered)) == len(offered)
    return offered, actions


def left(project):
    return {each.path for each in project.predictions() if each.status != "confirmed"}


@pytest.fixture
def shows(kinds):
    return lambda path, name: path in kinds[name]


def test_pages_finish_a_folder_in_under_an_action_an_image(labelled, shows):
    images = len(left(labelled))
    _, actions = verify(labelled, shows)
    assert actions + 3 * len(left(labelled)) < 0.75 * images


def test_images_of_a_class_that_was_never_met_are_left_to_be_named(project, kinds, shows):
    unmet, *met = kinds
    project.label_many({name: kinds[name][:2] for name in met})
    verify(project, shows)
    assert set(kinds[unmet]) <= left(project)
    project.label(kinds[unmet][:2], unmet)
    verify(project, shows)
    assert len(left(project) & set(kinds[unmet])) <= 1


def test_no_image_is_offered_twice_for_a_class_even_after_reopening(labelled, tmp_path):
    before, _ = verify(labelled, lambda *_: False, size=4, most=3)
    labelled.close()
    with Project.open(tmp_path / "beetles.fewshot") as project:
        after, _ = verify(project, lambda *_: False)
    assert before
    assert after
    assert not set(before) & set(after)


def test_an_unanswered_page_stays_and_an_undone_answer_is_asked_again(labelled, shows):
    name, paths = page = labelled.next_page()
    assert labelled.next_page() == page
    labelled.label(paths, name)
    assert not set(labelled.next_page()[1]) & set(paths)
    labelled.undo()
    offered, _ = verify(labelled, shows)
    assert {(path, name) for path in paths} <= set(offered)


def test_pages_follow_renames_merges_and_files_and_never_offer_a_tag(labelled, kinds, folder):
    name, paths = labelled.next_page()
    labelled.tag(paths, "blurred")
    labelled.rename_class(name, "renamed")
    first = next(each for each in kinds if each != name)
    labelled.merge_classes(first, "renamed")
    (folder / paths[0]).unlink()
    shutil.copy(folder / paths[1], folder / "copy.jpg")
    (folder / "broken.jpg").write_bytes(b"no image")
    labelled.embed()
    offered, _ = verify(labelled, lambda *_: True)
    assert {name for _, name in offered} <= set(labelled.classes) - {"blurred", name, first}
    assert "renamed" in {name for _, name in offered}
    assert len({path for path, _ in offered} & {paths[0], paths[1], "copy.jpg", "broken.jpg"}) == 1


def test_a_folder_larger_than_a_batch_is_verified_to_its_end(labelled, shows, monkeypatch):
    monkeypatch.setattr("fewshot_gui.project.queries.verifying._MOST_IMAGES", 12)
    verify(labelled, shows)
    assert len(left(labelled)) <= 2


def test_with_several_labels_every_class_of_every_image_is_asked_once(several, pairs):
    truth = pairs[1]
    offered, _ = verify(several, lambda path, name: name in truth[path], size=8)
    assert set(offered) == {(path, name) for path in list(truth)[12:] for name in several.classes}
    assert {each.path: set(each.labels) for each in several.predictions()} == truth


@pytest.mark.parametrize(("tiles", "method"), [(2, "prototypical"), (None, "nearest-neighbour")])
def test_pages_come_with_tiles_and_with_other_methods(demo, kinds, shows, tmp_path, tiles, method):
    with Project.create(tmp_path / "p.fewshot", demo[0], model="pixels", method=method) as project:
        project.frame(tiles=tiles)
        project.embed()
        project.label_many({name: paths[:3] for name, paths in kinds.items()})
        before = len(left(project))
        verify(project, shows)
        assert len(left(project)) < before / 2


def test_objects_come_in_pages(detected):  # noqa: F811
    project, truth = detected
    names = {(path, name) for path in truth for name, _ in truth[path]}
    before = left(project)
    offered, _ = verify(project, lambda path, name: (path.partition("#")[0], name) in names)
    assert {path for path, _ in offered} <= before
    assert len(left(project)) < len(before) / 2


def test_a_camera_s_frames_come_in_pages(traps, visits):
    truth = {path: name for visit in visits for path, name in visit.items()}
    traps.embed()
    traps.label_many({name: path for path, name in truth.items()})
    before = len(left(traps))
    verify(traps, lambda path, name: truth[path] == name)
    assert len(left(traps)) < before


def test_there_is_no_page_without_examples_or_images(project, kinds, tmp_path):
    assert project.next_page() is None
    (tmp_path / "empty").mkdir()
    with Project.create(tmp_path / "empty.fewshot", tmp_path / "empty") as empty:
        assert empty.next_page() is None
    name, paths = next(iter(kinds.items()))
    project.label(paths[:2], name)
    assert project.next_page(3)[0] == name


@pytest.mark.parametrize("size", [0, -1, 10**6, "48", 1.5])
def test_a_size_that_makes_no_page_is_refused(project, size):
    with pytest.raises(FewshotError, match=r"A page holds|whole number"):
        project.next_page(size)
