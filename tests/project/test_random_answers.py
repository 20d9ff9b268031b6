"""One random answer serves both an audit and the shares."""

import pytest

from tests.project.plain import start, with_status

NAMES = ("above", "below")


def true_class(path):
    return NAMES[int(path.removesuffix(".bmp")) % 2]


@pytest.fixture
def project(tmp_path):
    with start(tmp_path, 300) as project:
        project.embed()
        project.label_many(
            {name: [f"{first + 2 * n}.bmp" for n in range(10)] for first, name in enumerate(NAMES)}
        )
        project.set_unknown_threshold(1e9)
        yield project


def paths_of(project, questions):
    return [project.predictions()[question.rows[0]].path for question in questions]


def test_the_answers_of_an_audit_give_intervals_and_are_not_asked_for_again(project):
    audit, asked = project.start_audit(0.8, min_confidence=0), []
    while audit.question:
        asked.append(audit.question)
        audit = project.answer_audit(true_class(audit.question))
    assert audit.outcome == "passed"
    assert all(0 < share.low <= 0.5 <= share.high < 0.9 for share in project.shares())
    rest = paths_of(project, project.sample_questions())
    assert len({*asked, *rest}) == len(asked) + len(rest) == 200


def test_an_audit_of_one_class_is_no_sample_of_the_folder(project):
    audit = project.start_audit(0.8, min_confidence=0, label="above")
    while audit.question:
        audit = project.answer_audit(true_class(audit.question))
    assert [share.low for share in project.shares()] == [None, None]


@pytest.mark.parametrize(("wrong", "outcome"), [(0, "passed"), (30, "failed")])
def test_the_answers_of_a_sample_settle_an_audit_of_the_predictions_from_before_them(project, wrong, outcome):
    paths = paths_of(project, project.sample_questions())
    given = {"above": [], "below": [], "other": paths[:wrong]}
    for path in paths[wrong:]:
        given[true_class(path)].append(path)
    project.label_many({name: own for name, own in given.items() if own})
    assert not with_status(project, "accepted")  # nobody has asked for that yet
    assert project.audit_questions(0.95, None) == []
    assert [audit.outcome for audit in project.audits] == [outcome]
    assert bool(with_status(project, "accepted")) == (outcome == "passed")
