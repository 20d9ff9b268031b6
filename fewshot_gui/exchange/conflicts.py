"""Whose answer stands, where a file of labels contradicts what a person has done in the project."""

from functools import cached_property
from typing import Literal

from fewshot_gui.exchange.history import History
from fewshot_gui.exchange.reading.annotations import TAGGED, Annotation, LabelSet
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.items import AUDIT, IMPORT, REJECTED, Answer, Item
from fewshot_gui.items.imported import OnConflict
from fewshot_gui.storage.store import Store

Policy = OnConflict | Literal["corrections"] | None
"""With "corrections", only a later answer replaces one. With None, the user is asked."""

KEPT_ADVICE = "--on-conflict replace overrules your own answers"

_CLOCK_SLACK = 1  # seconds, by which a file's time may lag


def source_wins(policy: Policy, *, is_correction: bool) -> bool:
    """Return whether a file's or a colleague's answer replaces the one that it contradicts."""
    return policy == "replace" or (policy == "corrections" and is_correction)


class ConflictRule:
    """Settles each conflict of one import by a policy, and counts the outcomes."""

    def __init__(self, store: Store, source: Source, labels: LabelSet, policy: Policy) -> None:
        self._store, self._source, self._labels, self.policy = store, source, labels, policy
        self.replaced = self.kept = 0

    @cached_property
    def history(self) -> History:
        return History(self._store)

    @cached_property
    def _is_export(self) -> bool:
        return self._labels.is_export or self._source.is_export

    def settle(self, *, is_correction: bool) -> bool:
        """Count a conflict, and return whether the source wins it."""
        wins = source_wins(self.policy, is_correction=is_correction)
        if wins:
            self.replaced += 1
        else:
            self.kept += 1
        return wins

    def settle_removal(self) -> bool:
        """Settle a conflict with something that a person has taken away. Return whether it comes back."""
        return self.policy == "replace" or self.settle(is_correction=False)

    def is_later(self, mine: Answer, given_at: int | None = None) -> bool:
        """Return whether the source is later than an answer: by the time that it states, else by its file's.

        An export of ours keeps a row's time when that row is fixed, so there the file's time counts too.
        """
        answered_at = mine.time or 0
        if given_at is not None and not self._is_export:
            return given_at > answered_at
        if given_at is not None and given_at < answered_at:
            return False
        return self._source.saved + _CLOCK_SLACK >= answered_at

    def may_be_as_old_as(self, time: int | None) -> bool:
        """Return whether the source may date from a time, or before. An export of ours may be saved again."""
        return self._is_export or self._source.saved <= (time or 0) + _CLOCK_SLACK

    def settle_outdated(self, item: Item, said: Annotation) -> bool:
        """Return whether an answer or a tag is to be merged. An outdated one is counted as a conflict."""
        return self.policy == "replace" or not self._is_outdated(item, said) or self.settle_removal()

    def _is_outdated(self, item: Item, said: Annotation) -> bool:
        """Return whether an annotation repeats an answer that was withdrawn, or was about another picture."""
        state, class_id = self._store.state, self.history.ids.get(said.label)
        known = state.tags if said.status == TAGGED else state.classes
        stored = (state.tagged if said.status == TAGGED else state.answers).get(item.id, {}).values()
        present = [answer for answer in stored if state.images[item.image].shows(answer.revision)]
        of_replaced_picture = [
            answer for answer in stored if answer not in present and self.may_be_as_old_as(answer.time)
        ]

        def repeats(answer: Answer) -> bool:
            is_same = (answer.class_id, answer.yes) == (class_id, said.status != REJECTED)
            is_as_wide = (answer.visit is None) == (said.visit is None)
            return is_same and is_as_wide and answer.origin != AUDIT and said.count in (None, answer.count)

        if any(map(repeats, present)):
            return known[class_id or 0].name != said.label  # the class has been renamed since
        if class_id not in known and not present:  # a deleted class may be imported again
            return False
        is_new_version = not self._is_export and all(
            answer.origin == IMPORT and self.is_later(answer, said.time) for answer in present
        )
        if present and is_new_version:  # a table that is kept elsewhere may go back to an earlier label
            return False
        earlier = filter(repeats, [*self.history.withdrawn_answers(item.id), *of_replaced_picture])
        return any((said.time or 0) <= (answer.time or 0) for answer in earlier)
