"""Groups, order, keys and tags."""

import shutil

import pytest

from fewshot_gui import FewshotError, Project
from fewshot_gui.items.classes import groups_by_prefix
from tests.project.plain import snapshot_of, start, with_status


@pytest.fixture(params=[False, True], ids=["one label", "several"])
def project(request, tmp_path):
    with start(tmp_path, 8, multi_label=request.param) as project:
        project.embed()
        project.label_many({name: f"{number}.bmp" for number, name in enumerate("abcd")})
        yield project


def said(project):
    return [(each.path, each.status, each.label) for each in project.predictions()]


def keys(project):
    return snapshot_of(project).keys


def test_order_and_groups_change_no_label_and_are_kept_and_undone(project, tmp_path):
    before = said(project)
    project.reorder_classes(["d", "b"])
    assert project.classes == list("dbac")
    project.group_classes(["c", "d"], "late")
    project.add_class("e")
    project.rename_class("c", "z")
    with Project.open(tmp_path / "p.fewshot") as again:
        assert (again.classes, again.parents) == (list("dzbae"), {"d": "late", "z": "late"})
    assert [project.undo() for _ in range(2)] == [True] * 2
    assert said(project) == before
    project.group_classes("d", None)
    assert (project.classes, project.parents) == (list("dcba"), {"c": "late"})
    assert [project.undo() for _ in range(3)] == [True] * 3
    assert (project.classes, project.parents, said(project)) == (list("abcd"), {}, before)


def test_a_picked_key_is_unique_and_outranks_the_digit_of_a_place(project):
    project.set_key("d", "1")
    project.set_key("c", "Q")
    assert keys(project) == {"b": "2", "c": "q", "d": "1"}
    project.tag("0.bmp", "blurred")
    for key, cause in (("q", "key of 'c'"), ("0", "cannot be a key"), ("12", "cannot"), ("", "cannot")):
        with pytest.raises(FewshotError, match=cause):
            project.set_key("blurred", key)
    project.set_key("d", None)
    assert keys(project) == {"a": "1", "b": "2", "c": "q", "d": "4"}


def test_a_tag_is_no_class_and_outlasts_every_change_of_label(project, tmp_path):
    before = list(project.predictions())
    project.tag(["0.bmp", "5.bmp"], "blurred")
    assert (list(project.predictions()), project.classes) == (before, list("abcd"))
    project.label("0.bmp", "b")
    project.unlabel(["0.bmp", "5.bmp"])
    project.merge_classes("a", "b")
    project.delete_class("b")
    assert "5.bmp" not in with_status(project, "confirmed")
    with Project.open(tmp_path / "p.fewshot") as again:
        assert again.tags == project.tags == {"blurred": ["0.bmp", "5.bmp"]}


def test_tags_are_renamed_merged_deleted_and_undone(project):
    history = [project.tags]
    for edit in (
        lambda: project.tag(["0.bmp", "5.bmp"], "blurred"),
        lambda: project.tag(["5.bmp", "6.bmp"], "dark"),
        lambda: project.untag("6.bmp", "dark"),
        lambda: project.rename_class("dark", "poor"),
        lambda: project.merge_classes("blurred", "poor"),
        lambda: project.delete_class("poor"),
    ):
        edit()
        history.append(project.tags)
    assert history[-2:] == [{"poor": ["0.bmp", "5.bmp"]}, {}]
    assert [project.undo() and project.tags for _ in history[1:]] == history[-2::-1]


def test_a_tag_follows_its_picture_to_copies_and_new_names(project, tmp_path):
    project.tag("5.bmp", "blurred")
    (tmp_path / "photos/5.bmp").rename(tmp_path / "photos/x.bmp")
    shutil.copy(tmp_path / "photos/x.bmp", tmp_path / "photos/y.bmp")
    project.embed()
    assert project.tags == {"blurred": ["x.bmp", "y.bmp"]}


def test_tags_and_classes_are_not_mixed_up(project):
    project.tag("5.bmp", "blurred")
    for wrong, cause in (
        (lambda: project.label("4.bmp", "blurred"), "is a tag"),
        (lambda: project.tag("4.bmp", "a"), "is a class"),
        (lambda: project.untag("4.bmp", "dark"), "no tag"),
        (lambda: project.rename_class("a", "blurred"), "already a tag"),
        (lambda: project.merge_classes("a", "blurred"), "one a tag"),
        (lambda: project.group_classes(["blurred"], "x"), "is a tag"),
    ):
        with pytest.raises(FewshotError, match=cause):
            wrong()


def test_a_project_that_starts_from_another_takes_its_groups_keys_and_privacy(project, tmp_path):
    project.group_classes(["a", "c"], "odd")
    project.set_key("b", "x")
    project.set_private("d")
    with start(tmp_path / "new") as new:
        new.add_examples_from(tmp_path / "p.fewshot")
        assert (new.classes, new.parents, keys(new)) == (project.classes, project.parents, keys(project))
        assert [each.is_private for each in snapshot_of(new).classes] == [False] * 3 + [True]


@pytest.mark.parametrize(
    ("names", "groups"),
    [
        (
            "cope_a,Cope-b,fish,fish larva,eel_a",
            {"cope": ["cope_a", "Cope-b"], "fish": ["fish", "fish larva"]},
        ),
        ("life>bird>tit,life>bird>wren,life>fox,life", {"bird": ["life>bird>tit", "life>bird>wren"]}),
        ("class 1,class 2,wren,_", {}),
    ],
)
def test_groups_are_proposed_from_the_first_word_that_tells_names_apart(names, groups):
    assert groups_by_prefix(names.split(",")) == groups
