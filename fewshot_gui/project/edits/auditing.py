"""A project's audits: planning one, answering it, and checking whether its statement still holds."""

from dataclasses import replace

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import AUDIT, CONFIRMED, Class, is_guess, short_digests
from fewshot_gui.items.answers import contradicted
from fewshot_gui.items.audit import FAILED, OPEN, PASSED, Audit
from fewshot_gui.items.classes import clean_name
from fewshot_gui.items.intervals import SequentialTest, is_promising, proposed_threshold, risk_of_attempt
from fewshot_gui.items.predictions import fully_answered
from fewshot_gui.items.questions import Plan, Question
from fewshot_gui.project import sampling
from fewshot_gui.project.edits.answers import give_answers
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import target_at
from fewshot_gui.storage.draws import MEMBER, StoredAudit, add_audit, read_audits, read_members, update_audit
from fewshot_gui.storage.edit import Edit

_EXPECTED_WRONG = 3  # one sitting has enough questions to pass with so many wrong answers

Member = tuple[bytes, int]
"""A frozen prediction: an image's digest, and an index into its audit's `class_ids`."""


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
    test = SequentialTest(len(rows), target, risk_of_attempt(attempt))
    answers = test.fewest_more(0, 0), _sitting(test, 0, 0)
    return Plan(min_confidence, rows, class_indices, attempt, *answers, is_promising(confidence, target))


def _sitting(test: SequentialTest, right: int, wrong: int) -> int:
    """Return how many more questions to ask at most, before the person is asked whether to go on."""
    more_wrong = min(_EXPECTED_WRONG, test.allowed - wrong)
    return more_wrong + test.fewest_more(right, wrong + more_wrong)


def start(pipeline: Pipeline, target: float, min_confidence: float | None, label: str | None) -> Audit:
    """Freeze the predictions in a random order. This spends the attempt's share of the error budget."""
    pipeline.sync()
    number = len(read_audits(pipeline.store.database)) + 1
    planned = plan(pipeline, target, min_confidence, label)
    state, items = pipeline.store.state, pipeline.images.items
    population = np.random.default_rng().permutation(sampling.unanswered_rows(pipeline))
    serves_shares = label is None and not state.multi_label
    if serves_shares:  # a random order of all unanswered images is also a random order of the covered ones
        places = np.flatnonzero(np.isin(population, planned.rows))
        by_row = planned.rows.argsort()
        order = by_row[planned.rows[by_row].searchsorted(population[places])]
    else:
        order = np.random.default_rng().permutation(len(planned.rows))
    members = np.empty(len(order), MEMBER)
    members["digest"], members["class"] = items.digests[planned.rows[order]], planned.class_indices[order]
    covered = np.unique(members["class"])
    ids = [class_.id if index in covered else 0 for index, class_ in enumerate(state.ordered_classes())]
    with pipeline.store.transaction() as connection:
        if len(read_audits(pipeline.store.database)) >= number:
            raise FewshotError("Another window has just started an audit. Go on with that one.")
        settings = target, label, planned.min_confidence, len(members), planned.attempt
        add_audit(connection, StoredAudit(number, *settings, 0, 0, OPEN, ids), members)
    if serves_shares:
        sampling.start_sample(pipeline, population)
    return history(pipeline, last=1)[0]


def open_audit(pipeline: Pipeline) -> Audit | None:
    """Return the audit that can go on: it is open, and its classes still exist."""
    pipeline.sync()
    for stored in read_audits(pipeline.store.database, last=1):
        if stored.outcome == OPEN and _classes_exist(pipeline, stored):
            return _audit(pipeline, stored)
    return None


def questions(pipeline: Pipeline) -> list[Question]:
    """Return the open audit's next questions, for one sitting. With several labels, each offers one class."""
    stored, state = _last_open(pipeline), pipeline.store.state
    asked = stored.right + stored.wrong
    end = asked + _sitting(_test(stored), stored.right, stored.wrong)
    members: list[Member] = read_members(pipeline.store.database, stored, 0, end).tolist()
    rows = pipeline.images.items.rows_holding(digest for digest, _ in members)
    found = []
    for digest, class_index in dict.fromkeys(members[asked:]):
        if (digest, class_index) not in members[:asked]:
            about = (state.classes[stored.class_ids[class_index]].name,) if state.multi_label else ()
            found.append(Question(None, np.array(rows[digest][:1], np.int64), likeliest=about))
    return found


def answer(pipeline: Pipeline, said: str | bool | None) -> Audit:
    """Record the class of the image in question, or whether it shows one; None, a skip, counts as wrong.

    The label is an undo step like any other, and so is the acceptance. The count is not.
    """
    with pipeline.edit("Answer the audit") as edit:
        stored = _last_open(pipeline)
        *asked, member = read_members(
            pipeline.store.database, stored, 0, stored.right + stored.wrong + 1
        ).tolist()
        # A copy of an image that has been asked about takes that answer, and is not asked again.
        agrees = {earlier: _is_confirmed(edit, stored, earlier) for earlier in asked}
        agrees[member] = _record(pipeline, edit, _audit(pipeline, stored), said, stored.class_ids[member[1]])
        _count(pipeline, edit, stored, agrees)
    return history(pipeline, last=1)[0]


def count_sampled_answers(pipeline: Pipeline) -> Audit:
    """Move the open audit past the questions that a person has answered already, as part of its sample."""
    stored = _last_open(pipeline)
    if pipeline.store.state.multi_label or stored.label is not None:
        return _audit(pipeline, stored)
    samples, items = sampling.stored_samples(pipeline), pipeline.images.items
    drawn = samples[-1].drawn if samples else np.empty(0, np.int64)
    is_answered = fully_answered(pipeline.results().predictions)
    members = read_members(pipeline.store.database, stored)
    members = members[
        np.isin(short_digests(members["digest"]), short_digests(items.digests[drawn[is_answered[drawn]]]))
    ]
    with pipeline.edit("Answer the audit") as edit:
        _count(
            pipeline,
            edit,
            stored,
            {member: _is_confirmed(edit, stored, member) for member in members.tolist()},
        )
    return history(pipeline, last=1)[0]


def _count(pipeline: Pipeline, edit: Edit, stored: StoredAudit, agrees: dict[Member, bool]) -> None:
    """Count the next members in order, until the audit ends or comes to one that is not in `agrees`."""
    test, right, wrong, outcome = _test(stored), stored.right, stored.wrong, OPEN
    while outcome == OPEN:
        member = read_members(pipeline.store.database, stored, right + wrong, 1).item()
        if member not in agrees:
            break
        if agrees[member]:
            right += 1
        else:
            wrong += 1
        if test.passes(right, wrong):
            outcome = PASSED
        elif test.is_hopeless(right, wrong):
            outcome = FAILED
    update_audit(edit.connection, stored.id, right, wrong, outcome)
    if outcome == PASSED:
        _accept(pipeline, edit, stored, right + wrong)


def _last_open(pipeline: Pipeline) -> StoredAudit:
    last = read_audits(pipeline.store.database, last=1)
    if not last or last[0].outcome != OPEN:
        raise FewshotError("No audit is open. Start one first.")
    if not _classes_exist(pipeline, last[0]):
        raise FewshotError("A class of this audit has been deleted or merged. Undo that, or start anew.")
    return last[0]


def _classes_exist(pipeline: Pipeline, audit: StoredAudit) -> bool:
    return set(audit.class_ids) - {0} <= pipeline.store.state.classes.keys()


def _test(audit: StoredAudit) -> SequentialTest:
    return SequentialTest(audit.size, audit.target, risk_of_attempt(audit.attempt))


def _is_confirmed(edit: Edit, audit: StoredAudit, member: Member) -> bool:
    digest, class_index = member
    given = edit.state.answers_for(digest).get(audit.class_ids[class_index])
    return given is not None and given.status == CONFIRMED


def _record(pipeline: Pipeline, edit: Edit, audit: Audit, said: str | bool | None, frozen: int) -> bool:
    """Store the answer about the image in question, and return whether it agrees with the frozen class."""
    if said is None or audit.question is None:
        return False
    if isinstance(said, str) == bool(audit.asks_about):
        wanted = f"True or False: does it show {audit.asks_about!r}?" if audit.asks_about else "with a class."
        raise FewshotError(f"Answer this audit {wanted}")
    given = _named_class(edit, said) if isinstance(said, str) else edit.state.classes[frozen]
    asked = {given.name: audit.question}
    if not said:
        give_answers(edit, pipeline.images.items, {}, asked)
        return False
    give_answers(edit, pipeline.images.items, asked, {})
    return given.id == frozen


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
    if audit.id not in state.settings.accepted_by or not _classes_exist(pipeline, audit):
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
