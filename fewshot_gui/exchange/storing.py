"""Storing a source's matched annotations as answers about whole images and frames."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.conflicts import KEPT_ADVICE, ConflictRule, Policy
from fewshot_gui.exchange.matched import ANSWERS, MatchedLabels
from fewshot_gui.exchange.reading.annotations import SEARCHED, TAGGED, Annotation
from fewshot_gui.exchange.reading.matching import NoMatch
from fewshot_gui.images import LeftOut
from fewshot_gui.items import ACCEPTED, CONFIRMED, PREDICTED, REJECTED, Box, counted
from fewshot_gui.items.answers import visit_id
from fewshot_gui.items.imported import Conflicts, Imported
from fewshot_gui.items.objects import Detection
from fewshot_gui.items.paths import printable
from fewshot_gui.project.merging import Conflict, IncomingAnswer, merge_answers
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import Target, require_row
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.metadata import add_detections


class LabelImport:
    """Adds matched annotations to one edit."""

    def __init__(self, pipeline: Pipeline, edit: Edit, matched: MatchedLabels, policy: Policy) -> None:
        self._edit, self._matched, self._pipeline = edit, matched, pipeline
        self._rule = ConflictRule(pipeline.store, matched.source, matched.labels, policy)
        self._visits: dict[str | None, int] = {}  # the id of each, by its name in the source
        self._best_detections: dict[int, Detection | None] = {}  # by the row of a frame

    def store(self) -> Imported:
        """Store the answers, or raise if nothing fits. Without a policy, a conflict raises too."""
        edit, matched, rule = self._edit, self._matched, self._rule
        for name in matched.labels.classes:
            edit.ensure_class(matched.names[name])
        stored = 0
        for twins, annotations in matched.pictures:
            if self._store_picture(twins, annotations):
                stored += len(twins)
        if not stored:
            raise FewshotError(f"{matched.source.path}: {matched.why_nothing_matched()}.")
        self._store_best_detections()
        for name in matched.labels.private:
            with suppress(FewshotError):  # it labels none of this project's images
                edit.change_class(edit.class_or_tag(name)._replace(is_private=True))

        notes = [f"{counted(count, noun)} {said}" for (noun, said), count in matched.notes.items() if count]
        if rule.kept and rule.policy == "corrections":
            notes.append(KEPT_ADVICE)
        imported = Imported(
            stored,
            tuple(matched.unmatched),
            matched.predictions,
            _alike([*(known.name for known in edit.state.ordered_classes()), *matched.names.values()]),
            replaced=rule.replaced,
            kept=rule.kept,
            assumed="; ".join([*notes, *matched.labels.notes]),
        )
        if rule.kept and rule.policy is None:
            raise Conflicts(imported)
        return imported

    def _store_picture(self, twins: Sequence[Target], annotations: Sequence[Annotation]) -> bool:
        """Store all that is said of the picture at these paths. Return whether that fits."""
        if any(annotation.status in (PREDICTED, SEARCHED) for annotation in annotations):
            found = [
                Detection(box, min(max(0.0, score), 1.0)) for box, score in detections_among(annotations)
            ]
            for twin in twins:
                row = require_row(self._pipeline.images.items, twin.path)
                self._best_detections[row] = found[-1] if found else None
        return self._store_item(twins, annotations)

    def _store_item(self, twins: Sequence[Target], annotations: Sequence[Annotation]) -> bool:
        """Give one item, at each of its paths, its answers and tags. Return False if they are at odds."""
        edit, rule = self._edit, self._rule
        said = [annotation for annotation in annotations if annotation.status in ANSWERS]
        if any(annotation.visit for annotation in said):
            said = self._with_visits(twins[0], said)
        tags = [annotation for annotation in annotations if annotation.status == TAGGED]
        try:
            answers = _reconciled(said, multi_label=edit.multi_label)
        except NoMatch as reason:
            note = f"{twins[0].path} and {twins[1].path} are identical, and " if twins[1:] else ""
            self._matched.unmatched += [LeftOut(twin.path, f"{note}{reason}") for twin in twins]
            return False
        if answers or tags:
            for twin in twins:  # they are one item, which is noted at each path
                item = edit.item(*twin)
            current = [self._incoming(answer) for answer in answers if rule.settle_outdated(item, answer)]
            merge_answers(edit, item, current, self._takes_theirs)
            for tag in tags:
                if rule.settle_outdated(item, tag):
                    edit.tag(item, edit.ensure_tag(tag.label))
        return True

    def _takes_theirs(self, conflict: Conflict) -> bool:
        _, given_at = conflict.theirs.given or (None, None)
        return self._rule.settle(is_correction=self._rule.is_later(conflict.mine, given_at))

    def _with_visits(self, frame: Target, said: list[Annotation]) -> list[Annotation]:
        """Return a frame's annotations, with those about its visit that add to what is known of it."""
        of_frame = [annotation for annotation in said if not annotation.visit]
        of_visit = [annotation for annotation in said if annotation.visit]
        shown = {annotation.label for annotation in of_frame if annotation.status != REJECTED}
        empty, item = self._edit.state.empty_class, self._edit.find(frame.path, frame.digest)
        stored = self._edit.current_answers(item).get(empty.id) if item and empty else None
        is_empty = (stored and stored.status == CONFIRMED) or self._matched.empty_name in shown
        if is_empty or (shown and not self._edit.multi_label):
            return of_frame
        for annotation in of_visit:  # another source may use the same name for another visit
            self._visits.setdefault(annotation.visit, visit_id(frame.digest or frame.path))
        return of_frame + [annotation for annotation in of_visit if annotation.label not in shown]

    def _incoming(self, annotation: Annotation) -> IncomingAnswer:
        is_signed = annotation.author is not None or annotation.time is not None
        return IncomingAnswer(
            self._edit.ensure_class(annotation.label),
            yes=annotation.status != REJECTED,
            accepted=annotation.status == ACCEPTED,
            given=(annotation.author, annotation.time) if is_signed else None,
            count=annotation.count if (annotation.count or 0) > 0 else None,
            visit=self._visits.get(annotation.visit),
        )

    def _store_best_detections(self) -> None:
        """Tell a camera-trap project where a detector saw something in each frame. That labels nothing."""
        best, name = self._best_detections, printable(self._matched.source.path.name)
        if best:
            add_detections(self._edit, name, self._pipeline.images.items, best)
            self._matched.notes["frame", "with a box"] = sum(map(bool, best.values()))


def _reconciled(annotations: Sequence[Annotation], *, multi_label: bool) -> list[Annotation]:
    """Return one annotation for each class, of all that a source gives one item. Raises `NoMatch`."""
    yeses = sorted({annotation.label for annotation in annotations if annotation.status != REJECTED})
    if len(yeses) > 1 and not multi_label:
        raise NoMatch(f"listed as both {yeses[0]!r} and {yeses[1]!r}; keep one, or allow several labels")
    by_class: dict[str, Annotation] = {}
    for annotation in annotations:
        name = annotation.label
        earlier = by_class.setdefault(name, annotation)
        if {earlier.status, annotation.status} == {CONFIRMED, REJECTED}:
            raise NoMatch(f"listed as both {name!r} and not {name!r}; make its labels and statuses agree")
        if earlier.status == ACCEPTED:  # a person's answer wins
            by_class[name] = annotation
    return list(by_class.values())


def detections_among(annotations: Iterable[Annotation]) -> list[tuple[Box, float]]:
    """Return a detector's boxes with their scores, the best last."""
    found = [
        (Box(*annotation.box), 1.0 if annotation.score is None else annotation.score)
        for annotation in annotations
        if annotation.box and annotation.status == PREDICTED
    ]
    return sorted(found, key=lambda detection: detection[1])


def _alike(names: Sequence[str]) -> tuple[str, ...]:
    """Return two names that differ only in letter case, if there are any."""
    spellings = {name.casefold(): name for name in names}
    pairs = ((name, spellings[name.casefold()]) for name in names)
    return next((pair for pair in pairs if pair[0] != pair[1]), ())
