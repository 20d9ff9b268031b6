"""Audits as a project stores them: frozen predictions, the answers so far, and what may be said."""

import json
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.project.draft import Draft
from fewshot_gui.project.records import ACCEPTED, Class
from fewshot_gui.project.snapshot import Status
from fewshot_gui.project.targets import label_targets
from fewshot_gui.project.workspace import Workspace
from fewshot_gui.review.audit import (
    CONFIDENCE,
    SequentialTest,
    is_promising,
    proposed_threshold,
    risk_of_attempt,
)

OPEN, PASSED, FAILED, STOPPED = "open", "passed", "failed", "stopped"

_MEMBER = np.dtype([("digest", "V16"), ("bin", "<i2")])
Member = tuple[bytes, int]


@dataclass(frozen=True)
class Audit:
    """One attempt to show that a set of predictions is right often enough."""

    target: float
    label: str | None  # the one class that it covers, or None for all
    min_confidence: float
    size: int
    attempt: int  # 1, or more if earlier audits covered some of these images
    right: int
    wrong: int
    outcome: str  # "open", "passed", "failed" or "stopped"
    question: str | None  # the path of the image to ask about next, while it is open

    @property
    def fewest_more(self) -> int:
        """The answers that are still needed, if every one agrees with the prediction."""
        return _test(self).fewest_more(self.right, self.wrong)

    @property
    def statement(self) -> str:
        """What has been shown, or why not and what to do next."""
        which = f"these {self.size:,} labels" + (f" of {self.label}" if self.label else "")
        claim = f"least {100 * self.target:g}% of {which} are right"
        checked = f"{self.wrong:,} of the {self.right + self.wrong:,} checked disagreed"
        if self.outcome == PASSED:
            scope = (
                f"This promises nothing about images of {self.label} that were given another label."
                if self.label
                else "This promises nothing about any one class: audit a rare class alone."
            )
            return f"At {claim}, with {CONFIDENCE:.0%} confidence. {scope}"
        if self.outcome == OPEN:
            return f"It has not been shown yet that at {claim}: {checked}."
        return (
            f"It could not be shown that at {claim}: {checked}. Label more of the suggested images, "
            "then audit again with a higher minimum confidence, a lower target, or one class at a time."
        )


class Plan(NamedTuple):
    """What an audit would cover, and cost at the least."""

    min_confidence: float
    rows: NDArray[np.int64]
    attempt: int
    fewest_answers: int
    likely: bool  # to pass, going by the confidences


def plan(workspace: Workspace, target: float, min_confidence: float | None, label: str | None) -> Plan:
    if not 0.5 <= target < 1:
        raise FewshotError(f"The target must be at least 0.5 and below 1, not {target}.")
    if not 0 <= (min_confidence or 0) <= 1:
        raise FewshotError(f"The minimum confidence must be from 0 to 1, not {min_confidence}.")
    results = workspace.results()
    verdicts = results.verdicts
    covered = verdicts.status == Status.PREDICTED
    if label is not None:
        if label not in results.classes:
            raise FewshotError(f"There is no class named {label!r}.")
        covered &= verdicts.label == results.classes.index(label)
    if min_confidence is None:
        min_confidence = proposed_threshold(verdicts.confidence[covered], target) if covered.any() else 0
    rows = np.flatnonzero(covered & (verdicts.confidence >= min_confidence))
    if not len(rows):
        raise FewshotError(
            "There are no predictions to audit. Add examples, or lower the minimum confidence."
        )
    halves = workspace.intake.catalog.digests[rows].view(np.uint64)[::2]
    earlier = (
        np.frombuffer(data, _MEMBER)
        for (data,) in workspace.store.database.rows("SELECT data FROM audit_members")
    )
    attempt = 1 + sum(
        bool(np.isin(each["digest"].copy().view(np.uint64)[::2], halves).any()) for each in earlier
    )
    fewest = SequentialTest(len(rows), target, risk_of_attempt(attempt)).fewest_more(0, 0)
    return Plan(min_confidence, rows, attempt, fewest, is_promising(verdicts.confidence[rows], target))


def start(workspace: Workspace, target: float, min_confidence: float | None, label: str | None) -> Audit:
    """Freeze the predictions in a random order. This spends the attempt's share of the error budget."""
    workspace.sync()
    known = workspace.store.database.rows("SELECT count(*) FROM audits")
    planned, results = plan(workspace, target, min_confidence, label), workspace.results()
    rows = np.random.default_rng().permutation(planned.rows)
    members = np.empty(len(rows), _MEMBER)
    members["digest"], members["bin"] = workspace.intake.catalog.digests[rows], results.verdicts.label[rows]
    covered, classes = np.unique(members["bin"]), workspace.store.state.ordered_classes()
    ids = [each.id if bin in covered else 0 for bin, each in enumerate(classes)]
    with workspace.store.transaction() as connection:
        if connection.execute("SELECT count(*) FROM audits").fetchall() != known:
            raise FewshotError("Another window has just started an audit. Go on with that one.")
        connection.execute("UPDATE audits SET outcome = ? WHERE outcome = ?", (STOPPED, OPEN))
        settings = target, label, planned.min_confidence, len(rows), planned.attempt
        added = connection.execute(
            "INSERT INTO audits VALUES (NULL, ?, ?, ?, ?, ?, 0, 0, ?, ?)",
            (*settings, OPEN, json.dumps(ids)),
        )
        connection.execute("INSERT INTO audit_members VALUES (?, ?)", (added.lastrowid, members.tobytes()))
    return history(workspace)[-1]


def answer(workspace: Workspace, name: str | None) -> Audit:
    """Record the class of the image in question; None, a skip, counts as wrong.

    The label is an undo step like any other, and so is the acceptance. The count is not.
    """
    with workspace.edit("Answer the audit") as draft:
        number, audit, ids = _open_audit(workspace)
        if not {each for each in ids if each} <= draft.state.classes.keys():
            raise FewshotError("A class of this audit has been deleted or merged. Undo that, or start anew.")
        right, wrong, test = audit.right, audit.wrong, _test(audit)
        digest, frozen = _members(workspace, number, right + wrong, 1)[0]
        given = None
        if name is not None and audit.question is not None:
            given = _named_class(draft, name).id
            label_targets(draft, workspace.intake.catalog, {name: audit.question})
        # A copy of an image that has been asked about takes that answer, and is not asked again.
        answers = _answers_so_far(workspace, _members(workspace, number, 0, right + wrong)) | {digest: given}
        outcome = OPEN
        while outcome == OPEN and digest in answers:
            right, wrong = (right + 1, wrong) if answers[digest] == ids[frozen] else (right, wrong + 1)
            outcome = (
                PASSED if test.passes(right, wrong) else FAILED if test.is_hopeless(right, wrong) else OPEN
            )
            if outcome == OPEN:
                digest, frozen = _members(workspace, number, right + wrong, 1)[0]
        draft.connection.execute(
            "UPDATE audits SET right_count = ?, wrong_count = ?, outcome = ? WHERE id = ?",
            (right, wrong, outcome, number),
        )
        if outcome == PASSED:
            _accept(workspace, draft, number, ids, _members(workspace, number, 0, audit.size), right + wrong)
    return history(workspace)[-1]


def _named_class(draft: Draft, name: str) -> Class:
    """A new name is a new class, unless it looks like a slip: a wrong answer cannot be taken back."""
    alike = [
        each.name for each in draft.state.classes.values() if each.name.casefold() == name.strip().casefold()
    ]
    if alike and name.strip() not in alike:
        raise FewshotError(f"There is no class named {name!r}. Did you mean {alike[0]!r}?")
    return draft.ensure_class(name)


def _answers_so_far(workspace: Workspace, asked: list[Member]) -> dict[bytes, int | None]:
    """The class that a person has given each of these contents, if any."""
    marks, holding = workspace.intake.marks, workspace.intake.catalog.rows_holding(each for each, _ in asked)
    return {
        digest: next((int(marks.class_id[row]) for row in rows if not marks.accepted[row]), None) or None
        for digest, rows in holding.items()
    }


def history(workspace: Workspace) -> list[Audit]:
    """Every attempt, the oldest first. Only the last can be open."""
    return [audit for _, audit, _ in _stored(workspace)]


def standing(workspace: Workspace) -> list[Audit]:
    """The passed audits whose acceptance has not been undone, nor its classes deleted or merged."""
    numbers = workspace.store.state.setting("accepted_by", [])
    return [audit for number, audit, _ in _stored(workspace) if number in numbers]


def _accept(
    workspace: Workspace, draft: Draft, number: int, ids: list[int], members: list[Member], asked: int
) -> None:
    """Accept the members that were not asked about, and that nobody has labelled meanwhile."""
    catalog, marks = workspace.intake.catalog, workspace.intake.marks
    seen = {digest for digest, _ in members[:asked]}
    frozen = {digest: draft.state.classes[ids[bin]] for digest, bin in members[asked:] if digest not in seen}
    count = 0
    for digest, rows in catalog.rows_holding(frozen).items():
        for row in rows:
            if not marks.class_id[row]:
                draft.label(draft.image(catalog.paths[row], digest), frozen[digest], ACCEPTED)
                count += 1
    draft.set("accepted_by", [*draft.state.setting("accepted_by", []), number])
    draft.title = f"Accept {count:,} labels"


def _stored(workspace: Workspace) -> list[tuple[int, Audit, list[int]]]:
    found = []
    for row in workspace.store.database.rows("SELECT * FROM audits ORDER BY id"):
        number, target, label, min_confidence, size, attempt, right, wrong, outcome, classes = row
        question = _question(workspace, number, right + wrong) if outcome == OPEN else None
        audit = Audit(target, label, min_confidence, size, attempt, right, wrong, outcome, question)
        found.append((number, audit, json.loads(classes)))
    return found


def _open_audit(workspace: Workspace) -> tuple[int, Audit, list[int]]:
    stored = _stored(workspace)
    if not stored or stored[-1][1].outcome != OPEN:
        raise FewshotError("No audit is open. Start one first.")
    return stored[-1]


def _members(workspace: Workspace, number: int, first: int, count: int) -> list[Member]:
    query, size = "SELECT substr(data, ?, ?) FROM audit_members WHERE audit = ?", _MEMBER.itemsize
    ((data,),) = workspace.store.database.rows(query, first * size + 1, count * size, number)
    members: list[Member] = np.frombuffer(data or b"", _MEMBER).tolist()
    return members


def _question(workspace: Workspace, number: int, position: int) -> str | None:
    """None if the file has gone or changed, which leaves only a skip."""
    digest, _ = _members(workspace, number, position, 1)[0]
    rows = workspace.intake.catalog.rows_holding([digest])[digest]
    return workspace.intake.catalog.paths[rows[0]] if rows else None


def _test(audit: Audit) -> SequentialTest:
    return SequentialTest(audit.size, audit.target, risk_of_attempt(audit.attempt))
