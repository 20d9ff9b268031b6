"""An audit's statement is made only while it is true. These tests use public names only."""

import pytest

from tests.project.plain import drawn, start, with_status, write

NAMES = ("above", "below")


def passed(project, **options):
    audit = project.start_audit(0.7, min_confidence=0, **options)
    while audit.question:
        audit = project.answer_audit(NAMES[int(audit.question.removesuffix(".bmp")) % 2])
    assert audit.holds
    return audit


@pytest.fixture
def project(tmp_path):
    with start(tmp_path, 60) as project:
        project.embed()
        project.label_many({"above": ["0.bmp", "2.bmp"], "below": ["1.bmp", "3.bmp"]})
        project.set_unknown_threshold(1e9)
        yield project


def assert_withdrawn(project):
    (audit,) = project.audits
    assert (audit.outcome, audit.holds) == ("passed", False)
    assert "70%" not in audit.statement
    assert "have changed" in audit.statement


def test_it_outlasts_renaming_new_images_and_a_correction(project):
    audit = passed(project)
    (moved, _), (corrected, name), *_ = with_status(project, "accepted").items()
    project.label(corrected, NAMES[name == "above"])
    project.rename_class("above", "top")
    (project.folder / moved).rename(project.folder / "moved.bmp")
    write(project.folder / "new.bmp", drawn(100))
    assert project.audits == [audit]


@pytest.mark.parametrize("replacement", [None, drawn(100)], ids=["deleted", "replaced"])
def test_it_is_withdrawn_while_one_of_its_images_is_gone(project, replacement):
    audit = passed(project)
    file = project.folder / next(iter(with_status(project, "accepted")))
    original = file.read_bytes()
    write(file, replacement) if replacement else file.unlink()
    assert_withdrawn(project)
    write(file, original)
    assert project.audits == [audit]


@pytest.mark.parametrize(
    "edit",
    [
        lambda project, accepted: project.unlabel(accepted[0]),
        lambda project, accepted: project.label(accepted, "other"),
        lambda project, accepted: project.merge_classes(*NAMES),
        lambda project, accepted: project.delete_class("above"),
    ],
)
def test_it_is_withdrawn_until_a_change_of_its_labels_is_undone(project, edit):
    audit = passed(project)
    edit(project, list(with_status(project, "accepted")))
    assert_withdrawn(project)
    project.undo()
    assert project.audits == [audit]


def test_it_names_its_class_as_it_is_called_now(project):
    passed(project, label="above")
    project.rename_class("above", "top")
    project.rename_class("below", "above")
    assert "labels of top are right" in project.audits[0].statement
