"""A source's labels, matched to a project's images and stored as answers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import PREDICTED, TAGGED, Annotation, LabelSet
from fewshot_gui.exchange.imported import Conflicts, Imported, OnConflict
from fewshot_gui.exchange.matching import Matcher, NoMatch
from fewshot_gui.images import LeftOut
from fewshot_gui.items import ACCEPTED, AUDIT, CONFIRMED, IMPORT, REJECTED
from fewshot_gui.items.classes import MAX_CLASSES, clean_name
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project import Project
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import Target, Targets
from fewshot_gui.storage.edit import Edit

Statuses = dict[str, str]
"""One picture's status for each class."""


@dataclass(frozen=True)
class MatchedLabels:
    """A source's labels, on the project's images."""

    answers: dict[Target, Statuses]
    classes: list[str]  # in the source's order
    outcome: Imported  # as far as it is known before storing
    tags: Sequence[tuple[Target, str]] = ()

    def store(self, edit: Edit, on_conflict: OnConflict | None) -> Imported:
        conflicts = _store(edit, self.classes, self.answers, on_conflict)
        for target, name in self.tags:
            edit.tag(edit.item(*target), edit.ensure_tag(name))
        names = list(dict.fromkeys([*(each.name for each in edit.state.ordered_classes()), *self.classes]))
        spellings = {name.casefold(): name for name in names}
        alike = ((name, other) for name in names if (other := spellings[name.casefold()]) != name)
        return replace(
            self.outcome,
            alike=next(alike, ()),
            replaced=conflicts if on_conflict == "replace" else 0,
            kept=conflicts if on_conflict == "keep" else 0,
        )


def match_labels(project: Project, found: LabelSet, path: Path, report: Report) -> MatchedLabels:
    """Return the labels that were read from `path` on the project's images, or raise if none fits."""
    pipeline, images = project.pipeline, project.pipeline.images.items.paths
    annotations = [each for each in found.annotations if each.status != PREDICTED]
    names = class_names(found, path)
    by_image, unmatched = _match(Matcher(project.folder, images, annotations, path), annotations, report)

    answers: dict[Target, Statuses] = {}
    tags: list[tuple[Target, str]] = []
    for identical in _group_identical(pipeline, list(by_image), report):
        said = [each for target in identical for each in by_image[target.path]]
        tags += [(identical[0], each.label) for each in said if each.status == TAGGED]
        claims = {(names[each.label], each.status) for each in said if each.status != TAGGED}
        try:
            answers |= dict.fromkeys(identical, combine(claims, multi_label=project.multi_label))
        except NoMatch as reason:
            files = " and ".join(target.path for target in identical[:2])
            note = f"{files} are identical, and " if len(identical) > 1 else ""
            unmatched += [LeftOut(target.path, f"{note}{reason}") for target in identical]
    if not answers:
        raise FewshotError(f"{path}: {why_nothing_matched(found, unmatched)}.")

    wanted = {*(names[name] for name in found.classes), *(name for own in answers.values() for name in own)}
    outcome = Imported(
        len(answers), tuple(unmatched), len(found.annotations) - len(annotations), assumed=found.assumed
    )
    return MatchedLabels(answers, [name for name in names.values() if name in wanted], outcome, tags)


def class_names(found: LabelSet, path: Path) -> dict[str, str]:
    """Return the name to store for each name as written, in the source's order."""
    labels = (each.label for each in found.annotations if each.status not in (PREDICTED, TAGGED))
    written = dict.fromkeys([*found.classes, *labels])
    if len(written) > MAX_CLASSES:
        raise FewshotError(
            f"{path}: {len(written):,} classes, and the limit is {MAX_CLASSES:,}. Check the label column."
        )
    try:
        return {name: clean_name(name) for name in written}
    except FewshotError as error:
        raise FewshotError(f"{path}: {error}") from None


def _match(
    matcher: Matcher, annotations: list[Annotation], report: Report
) -> tuple[dict[str, list[Annotation]], list[LeftOut]]:
    """Return the annotations of each image, and the references that fit none."""
    by_image, unmatched = defaultdict(list), []
    for done, annotation in enumerate(annotations, 1):
        try:
            for image in matcher.find(annotation):
                by_image[image].append(annotation)
        except NoMatch as reason:
            unmatched.append(LeftOut(annotation.reference, str(reason)))
        report(Progress("Matching", done, len(annotations), "label"))
    return by_image, list(dict.fromkeys(unmatched))


def _group_identical(pipeline: Pipeline, paths: list[str], report: Report) -> list[list[Target]]:
    """Return the images in groups of byte-identical files."""
    catalog, groups = pipeline.images.items, defaultdict(list)
    catalog.hash_files([row for path in paths if (row := catalog.row(path)) is not None], report)
    for target in Targets(pipeline.store.state, catalog).resolve(paths):
        groups[target.digest or target.path].append(target)
    return list(groups.values())


def combine(claims: set[tuple[str, str]], *, multi_label: bool) -> Statuses:
    """Return one status for each class, from every class and status that a source gives one picture."""
    if len(yes := sorted({name for name, status in claims if status != REJECTED})) > 1 and not multi_label:
        raise NoMatch(f"listed as both {yes[0]!r} and {yes[1]!r}; keep one, or allow several labels")
    for name, status in sorted(claims):
        if status == CONFIRMED and (name, REJECTED) in claims:
            raise NoMatch(f"listed as both {name!r} and not {name!r}; make its labels and statuses agree")
    # A person's answer comes last, and wins.
    return dict(sorted(claims, key=lambda claim: (claim[1] != ACCEPTED, claim[0])))


def _store(
    edit: Edit, names: list[str], answers: dict[Target, Statuses], on_conflict: OnConflict | None
) -> int:
    """Create the classes, give the answers, and return how many of a person's answers they contradict."""
    classes = {name: edit.ensure_class(name) for name in names}
    conflicts = set()
    for target, own in answers.items():
        image = edit.item(*target)
        for name, status in own.items():
            to, yes = classes[name], status != REJECTED
            if (same := edit.answers(image.id).get(to.id)) and same.yes == yes and same.origin != AUDIT:
                continue
            if any(each.origin != AUDIT for each in edit.conflicts(image, to, yes=yes)):
                if status != ACCEPTED:
                    conflicts.add((image.id, name))
                if status == ACCEPTED or on_conflict != "replace":
                    continue
            edit.answer(image, to, yes=yes, origin=AUDIT if status == ACCEPTED else IMPORT)
    if conflicts and on_conflict is None:
        raise Conflicts(len(conflicts))
    return len(conflicts)


def why_nothing_matched(found: LabelSet, unmatched: list[LeftOut]) -> str:
    if unmatched:
        first = unmatched[0]
        return f"0 matched, {len(unmatched):,} not matched. The first is {first.path!r}: {first.reason}"
    if found.annotations:
        return "holds only predictions. To import them as labels, remove what marks them as predicted"
    return "holds no labels. Check that it is the right file"
