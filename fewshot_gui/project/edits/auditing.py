"""A project's audits: planning one, answering it, and checking whether its statement still holds."""

from dataclasses import replace

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import AUDIT, CONFIRMED, Class, is_guess, short_digests
from fewshot_gui.items.answers import contradicted
from fewshot_gui.items.classes import clean_name
from fewshot_gui.items.replies import Plan
from fewshot_gui.project.audit import Audit
from fewshot_gui.project.edits.answers import give_answers
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import target_at
from fewshot_gui.review.audit import (
    SequentialTest,
    is_promising,
    proposed_threshold,
    risk_of_attempt,
)
from fewshot_gui.storage.audits import (
    FAILED,
    MEMBER,
    OPEN,
    PASSED,
    StoredAudit,
    add_audit,
    read_audits,
    read_members,
    update_audit,
)
from fewshot_gui.storage.edit import Edit


def plan(pipeline: Pipeline, target: float, min_confidence: float | None, label: str | None) -> Plan:
    """Return the plan of an audit. Without `min_confidence`, it covers as much as is likely to pass."""
    if not 0.5 <= target < 1:
        raise FewshotError(f"The target must be at least 0.5 and below 1, not {target}.")
    if not 0 <= (min_confidence or 0) <= 1:
        raise FewshotError(f"The minimum confidence must be from 0 to 1, not {min_confidence}.")
    results = pipeline.results()
    rows, class_indices, marks, confidence = results.predictions.labels()
    covered = is_guess(marks) & ~results.predictions.in_named_visit[rows]
    if label is not None:
        label = label if label in results.classes else clean_name(label)
        if label not in results.classes:
            raise FewshotError(f"There is no class named {label!r}.")
        covered &= class_indices == results.classes.index(label)
    if min_confidence is None:
        min_confidence = proposed_threshold(confidence[covered], target) if covered.any() else 0
    covered &= confidence >= min_confidence
    rows, class_indices, confidence = rows[covered], class_indices[covered], confidence[covered]
    if not len(rows):
        raise FewshotError(
            "There are no predictions to audit. Add examples, or lower the minimum confidence."
        )
    digests = short_digests(pipeline.images.items.digests[rows])
    database = pipeline.store.database
    attempt = 1
    for earlier in read_audits(database):
        if np.isin(short_digests(read_members(database, earlier)["digest"]), digests).any():
            attempt += 1
    fewest = SequentialTest(len(rows), target, risk_of_attempt(attempt)).fewest_more(0, 0)
    return Plan(min_confidence, rows, class_indices, attempt, fewest, is_promising(confidence, target))


def start(pipeline: Pipeline, target: float, min_confidence: float | None, label: str | None) -> Audit:
    """Freeze the predictions in a random order. This spends the attempt's share of the error budget."""
    pipeline.sync()
    number = len(read_audits(pipeline.store.database)) + 1
    planned = plan(pipeline, target, min_confidence, label)
    rows, class_indices = np.random.default_rng().permutation([planned.rows, planned.class_indices], axis=1)
    members = np.empty(len(rows), MEMBER)
    members["digest"], members["class"] = pipeline.images.items.digests[rows], class_indices
    covered, classes = np.unique(members["class"]), pipeline.store.state.ordered_classes()
    ids = [class_.id if index in covered else 0 for index, class_ in enumerate(classes)]
    with pipeline.store.transaction() as connection:
        if len(read_audits(pipeline.store.database)) >= number:
            raise FewshotError("Another window has just started an audit. Go on with that one.")
        settings = target, label, planned.min_confidence, len(rows), planned.attempt
        add_audit(connection, StoredAudit(number, *settings, 0, 0, OPEN, ids), members)
    return history(pipeline, last=1)[0]


def answer(pipeline: Pipeline, said: str | bool | None) -> Audit:
    """Record the class of the image in question, or whether it shows one; None, a skip, counts as wrong.

    The label is an undo step like any other, and so is the acceptance. The count is not.
    """
    with pipeline.edit("Answer the audit") as edit:
        database = pipeline.store.database
        last = read_audits(database, last=1)
        if not last or last[0].outcome != OPEN:
            raise FewshotError("No audit is open. Start one first.")
        stored, audit, ids = last[0], _audit(pipeline, last[0]), last[0].class_ids
        if not set(ids) - {0} <= edit.state.classes.keys():
            raise FewshotError("A class of this audit has been deleted or merged. Undo that, or start anew.")
        right, wrong, test = audit.right, audit.wrong, audit.test
        *asked, member = read_members(database, stored, 0, right + wrong + 1).tolist()
        # A copy of an image that has been asked about takes that answer, and is not asked again.
        agrees = {}
        for digest, class_index in asked:
            given = edit.state.answers_for(digest).get(ids[class_index])
            agrees[digest, class_index] = given is not None and given.status == CONFIRMED
        agrees[member] = _record(pipeline, edit, audit, said, ids[member[1]])
        outcome = OPEN
        while outcome == OPEN and member in agrees:
            right, wrong = (right + 1, wrong) if agrees[member] else (right, wrong + 1)
            if test.passes(right, wrong):
                outcome = PASSED
            elif test.is_hopeless(right, wrong):
                outcome = FAILED
            else:
                member = read_members(database, stored, right + wrong, 1).item()
        update_audit(edit.connection, stored.id, right, wrong, outcome)
        if outcome == PASSED:
            _accept(pipeline, edit, stored, right + wrong)
    return history(pipeline, last=1)[0]


def _record(pipeline: Pipeline, edit: Edit, audit: Audit, said: str | bool | None, frozen: int) -> bool:
    """Store the answer about the image in question, and return whether it agrees with the frozen class."""
    if said is None or audit.question is None:
        return False
    if isinstance(said, str) == bool(audit.asks_about):
        wanted = f"True or False: does it show {audit.asks_about!r}?" if audit.asks_about else "with a class."
        raise FewshotError(f"Answer this audit {wanted}")
    given = _named_class(edit, said) if isinstance(said, str) else edit.state.classes[frozen]
    asked = {given.name: audit.question}
    give_answers(edit, pipeline.images.items, asked if said else {}, {} if said else asked)
    return bool(said) and given.id == frozen


def _named_class(edit: Edit, name: str) -> Class:
    """Return the class of a name, new or old. One that differs only in case is refused as a typing error."""
    typed, names = clean_name(name), (clean_name(class_.name) for class_ in edit.state.classes.values())
    alike = [known for known in names if known.casefold() == typed.casefold()]
    if alike and typed not in alike:
        raise FewshotError(f"There is no class named {name!r}. Did you mean {alike[0]!r}?")
    return edit.ensure_class(name)


def history(pipeline: Pipeline, last: int = -1) -> list[Audit]:
    """Return every attempt or the `last` few, the oldest first. Only the last can be open."""
    pipeline.sync()
    return [_audit(pipeline, stored) for stored in read_audits(pipeline.store.database, last)]


def holding(pipeline: Pipeline) -> list[Audit]:
    """Return the passed audits whose statements are true of the images and labels at hand."""
    return [audit for audit in history(pipeline) if audit.holds]


def _holds(pipeline: Pipeline, audit: StoredAudit) -> bool:
    """Return whether a passed audit still applies.

    All of its images must be in the folder, and all that it accepted must have an answer. A person may
    correct as many labels as its target allowed to be wrong.
    """
    state, ids = pipeline.store.state, audit.class_ids
    if audit.id not in state.settings.accepted_by or not set(ids) - {0} <= state.classes.keys():
        return False
    members = read_members(pipeline.store.database, audit).tolist()
    if not all(pipeline.images.items.rows_holding(digest for digest, _ in members).values()):
        return False
    asked, differing = set(members[: audit.right + audit.wrong]), 0
    for digest, class_index in members:
        answers = state.answers_for(digest)
        label = answers.get(ids[class_index])
        replaced = contradicted(answers.values(), ids[class_index], yes=True, multi_label=state.multi_label)
        if (digest, class_index) not in asked and not (label or replaced):
            return False
        if label is None or not label.yes:
            differing += 1
    return audit.size - differing >= audit.target * audit.size - 1e-9


def _accept(pipeline: Pipeline, edit: Edit, audit: StoredAudit, asked: int) -> None:
    """Accept the members that were not asked about, and that nobody has answered meanwhile."""
    members = read_members(pipeline.store.database, audit).tolist()
    items, count = pipeline.images.items, 0
    frozen = set(members[asked:]) - set(members[:asked])
    holding = items.rows_holding(digest for digest, _ in frozen)
    for digest, class_index in sorted(frozen):
        class_ = edit.state.classes[audit.class_ids[class_index]]
        for row in holding[digest]:
            item = edit.item(*target_at(items, row))
            if edit.is_open(item, class_):
                edit.answer(item, class_, origin=AUDIT)
                count += 1
    edit.settings.accepted_by += (audit.id,)
    edit.title = f"Accept {count:,} labels"


def _audit(pipeline: Pipeline, stored: StoredAudit) -> Audit:
    """Return a stored audit with its next question. If that file has gone, only a skip is left."""
    state, items, ids = pipeline.store.state, pipeline.images.items, stored.class_ids
    holds = stored.outcome == PASSED and _holds(pipeline, stored)
    unit = pipeline.kind.noun
    audit = Audit(*stored[1:9], question=None, holds=holds, unit=unit)
    if stored.label is not None and max(ids) in state.classes:
        audit = replace(audit, label=state.classes[max(ids)].name)  # it may have been renamed
    if stored.outcome != OPEN:
        return audit
    digest, class_index = read_members(pipeline.store.database, stored, audit.right + audit.wrong, 1)[0]
    (rows,) = items.rows_holding([bytes(digest)]).values()
    about = state.classes.get(ids[class_index]) if state.multi_label else None
    return replace(
        audit, question=items.paths[rows[0]] if rows else None, asks_about=about.name if about else None
    )
