"""Taking labels from another tool, as one undo step."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.entries import Entry, Source, listed
from fewshot_gui.exchange.formats import read_source
from fewshot_gui.exchange.matching import Matcher, NoMatch
from fewshot_gui.exchange.text import printable
from fewshot_gui.images import LeftOut
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.project import Project, workspace_of
from fewshot_gui.project.classes import MAX_CLASSES, clean_name
from fewshot_gui.project.records import ACCEPTED, CONFIRMED, REJECTED
from fewshot_gui.project.targets import Targets


@dataclass(frozen=True)
class Imported:
    """What an import did. As text, it is one line for the user."""

    matched: int
    unmatched: tuple[LeftOut, ...]
    predictions: int  # passed over: only a person's labels are imported
    alike: tuple[str, ...] = ()  # two of the project's classes that differ only in letter case

    def __str__(self) -> str:
        passed_over = f", {self.predictions:,} passed over as predictions" if self.predictions else ""
        names = " and ".join(map(repr, self.alike))
        alike = names and f"; {names} are two classes, so merge them if they are one"
        return f"{self.matched:,} matched, {len(self.unmatched):,} not matched{passed_over}{alike}"


def import_labels(project: Project, source: str | os.PathLike[str], *, report: Report = ignore) -> Imported:
    """Label the project's images from class folders, CSV, JSON Lines, FiftyOne or Label Studio files.

    An imported label replaces the one that the image had, or with several labels an image, its answer for
    that class. If nothing matches, that is an error.
    """
    path = Path(source).expanduser().absolute()
    several = project.multi_label
    found = _read(path)
    if several and found.typed:
        known = {*project.classes, *found.classes}
        split = [replace(each, label=name) for each in found.entries for name in listed(each.label, known)]
        found = replace(found, entries=split)
    if not several and any(entry.status == REJECTED for entry in found.entries):
        raise FewshotError(
            f"{path}: says no to some classes. Import it into a project with several labels an image."
        )
    entries = [entry for entry in found.entries if entry.status != "predicted"]
    names = _class_names(found, path)
    claims, unmatched = _match(project, entries, report)

    labels: dict[str, dict[str, str]] = {}
    for image, own in claims.items():
        try:
            labels[image] = _settle([(names[entry.label], entry.status) for entry in own], several=several)
        except NoMatch as reason:
            unmatched.append(LeftOut(image, str(reason)))
    if not labels:
        raise FewshotError(f"{path}: {_why_nothing(found, unmatched)}.")
    wanted = {name for own in labels.values() for name in own} | {names[name] for name in found.classes}
    classes = [name for name in names.values() if name in wanted]
    _store(project, f"Import {printable(path.name)}", classes, labels)
    spellings = {name.casefold(): name for name in project.classes}
    alike = ((name, other) for name in project.classes if (other := spellings[name.casefold()]) != name)
    return Imported(len(labels), tuple(unmatched), len(found.entries) - len(entries), next(alike, ()))


def _settle(claims: list[tuple[str, str]], *, several: bool) -> dict[str, str]:
    """One status for each class, from all that is claimed of one image."""
    name, *others = sorted({name for name, _ in claims})
    if others and not several:
        raise NoMatch(f"listed as both {name!r} and {others[0]!r}; keep one, or allow several labels")
    for name, status in claims:
        if status == CONFIRMED and (name, REJECTED) in claims:
            raise NoMatch(f"listed as both {name!r} and not {name!r}; make its labels and statuses agree")
    return dict(
        sorted(claims, key=lambda claim: claim[1] != ACCEPTED)
    )  # a person's answer comes last, and wins


def _store(
    project: Project, title: str, classes: Iterable[str], labels: Mapping[str, Mapping[str, str]]
) -> None:
    """`labels` holds statuses by path and class. An accepted label never replaces a person's answer."""
    workspace = workspace_of(project)
    with workspace.edit(title) as draft:
        by_name = {name: draft.ensure_class(name) for name in classes}
        targets = Targets(draft.state, workspace.intake.catalog).resolve(labels)
        for target, own in zip(targets, labels.values(), strict=True):
            image = draft.image(*target)
            for name, status in own.items():
                before = draft.replaced_by(image, by_name[name])
                if status != ACCEPTED or before is None or before.status == ACCEPTED:
                    draft.label(image, by_name[name], status)


def _read(path: Path) -> Source:
    try:
        return read_source(path)
    except OSError as error:
        raise FewshotError(f"{path}: {error.strerror}. Check the path.") from error


def _class_names(source: Source, path: Path) -> dict[str, str]:
    """From each name as written to the name as stored, in the source's order."""
    written = dict.fromkeys([*source.classes, *(e.label for e in source.entries if e.status != "predicted")])
    if len(written) > MAX_CLASSES:
        raise FewshotError(
            f"{path}: {len(written):,} classes, and the limit is {MAX_CLASSES:,}. Check the label column."
        )
    try:
        return {name: clean_name(name) for name in written}
    except FewshotError as error:
        raise FewshotError(f"{path}: {error}") from None


def _match(
    project: Project, entries: list[Entry], report: Report
) -> tuple[dict[str, list[Entry]], list[LeftOut]]:
    """The entries about each image, and those about none."""
    matcher = Matcher(project.folder, workspace_of(project).listing.paths, entries)
    claims: dict[str, list[Entry]] = {}
    unmatched = []
    for done, entry in enumerate(entries, 1):
        try:
            for image in matcher.find(entry):
                claims.setdefault(image, []).append(entry)
        except NoMatch as reason:
            unmatched.append(LeftOut(entry.reference, str(reason)))
        report(Progress("Matching", done, len(entries), "label"))
    return claims, unmatched


def _why_nothing(source: Source, unmatched: list[LeftOut]) -> str:
    if unmatched:
        first = unmatched[0]
        return f"0 matched, {len(unmatched):,} not matched. The first is {first.path!r}: {first.reason}"
    if source.entries:
        return "holds only predictions. To import them as labels, remove what marks them as predicted"
    return "holds no labels. Check that it is the right file"
