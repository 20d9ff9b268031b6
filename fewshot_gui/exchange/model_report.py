"""The report on an exported model: how it does on labels that it did not learn from, and what it learned."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING

import numpy as np

from fewshot_gui.exchange.selection import Selection
from fewshot_gui.items import NO_SLOT
from fewshot_gui.items.intervals import share_interval
from fewshot_gui.items.paths import printable
from fewshot_gui.prediction.training_set import Slots
from fewshot_gui.progress import Progress
from fewshot_gui.project.judging import judge_of
from fewshot_gui.project.queries.reviewing import Review
from fewshot_gui.project.results import Results

if TYPE_CHECKING:
    from fewshot_gui.prediction.judge import Judge

TITLE = "# Report on a Fewshot model"
_FOLDS = 5
_UNTESTED = (
    "Its precision and recall are not known. The trunk was adapted on the labels, so none is left to test "
    "it on. To measure them, export a training set with a validation split, and adapt again."
)


@dataclass
class _Tally:
    """Counts of images, by the index of a class."""

    labelled: Counter[int] = field(default_factory=Counter)
    predicted: Counter[int] = field(default_factory=Counter)
    right: Counter[int] = field(default_factory=Counter)
    tested: int = 0
    unknown: int = 0


def model_report(selection: Selection, judge: "Judge", held_out: Slots) -> str:
    """Return the report as Markdown. It tests on the held-out images, or without any it cross-validates."""
    results, pipeline, tally = selection.results, selection.pipeline, _Tally()
    if len(held_out):
        _test(results, judge, held_out, tally)
        method = "They are the validation split, which this model did not learn from."
    elif pipeline.choice.adapters:
        lines = [TITLE, "", _UNTESTED, "", "## What it was trained on", "", *_training(selection, judge)]
        return printable("\n".join(lines) + "\n")
    else:
        for done, fold in enumerate(_folds(results)):
            selection.report(Progress("Testing the model", done, _FOLDS, "fold"))
            _test(results, judge_of(results, without=fold), fold, tally)
        method = (
            f"The model learned from all of them, so this is a {_FOLDS}-fold cross-validation: each image "
            "was judged by a model that had learned neither it nor its near-duplicates."
        )

    learned = Counter(judge.fit.given.yes.classes.tolist())
    lines = [TITLE, "", f"Tested on {tally.tested:,} labelled images. {method}", ""]
    lines += ["| Class | Learned from | Precision | Recall |", "|---|---|---|---|"]
    for index in judge.fit.classes.tolist():
        precision = _share(tally.right[index], tally.predicted[index])
        recall = _share(tally.right[index], tally.labelled[index])
        lines.append(f"| {_escaped(results.classes[index])} | {learned[index]:,} | {precision} | {recall} |")
    lines += [
        "",
        f"It called {tally.unknown:,} of them unknown, which counts against recall. The intervals are exact "
        "binomial ones, at 95%. The figures hold for images like the labelled ones, in the same shares. "
        "Labels that were chosen for being doubtful are harder than the folder.",
        "",
        "## What it was trained on",
        "",
        *_training(selection, judge),
    ]
    return printable("\n".join(lines) + "\n")


def _folds(results: Results) -> list[Slots]:
    """Return the answered images in folds. Related images share one, and each class is spread evenly."""
    given = results.training_set
    groups = {slot: -1 - slot for slot in given.answered_slots.tolist()}
    rows = np.flatnonzero(np.isin(results.slots, given.answered_slots) & (results.slots != NO_SLOT))
    if len(rows):
        related = Review(results).related_numbers()[rows]
        groups.update(zip(results.slots[rows].tolist(), related.tolist(), strict=True))
    fold_of: dict[int, int] = {}
    for group in groups.values():  # in order of class
        fold_of.setdefault(group, len(fold_of) % _FOLDS)
    folds = ([slot for slot, group in groups.items() if fold_of[group] == fold] for fold in range(_FOLDS))
    return [np.array(slots, np.int64) for slots in folds if slots]


def _test(results: Results, judge: "Judge | None", slots: Slots, tally: _Tally) -> None:
    """Count the verdicts on some images. A class counts only where a person's answers settle it."""
    import torch

    if judge is None:
        return
    given, inspection = results.training_set, results.inspection
    for slot in np.intersect1d(slots, given.answered_slots).tolist():
        if inspection and len(inspection.surfaces.missing(np.array([slot]))):
            continue
        embeddings = torch.from_numpy(results.predictor.embeddings.load_views(np.array([slot]))[0])
        with torch.no_grad():
            verdict = judge(embeddings, inspection.surfaces.load(slot).tokens if inspection else None)
        predicted = set(judge.fit.classes[verdict.predicted.numpy()].tolist())
        yes = set(given.yes.classes[given.yes.slots == slot].tolist())
        no = set(given.no.classes[given.no.slots == slot].tolist())
        tally.labelled.update(yes)
        tally.predicted.update(predicted if given.exclusive and yes else predicted & (yes | no))
        tally.right.update(predicted & yes)
        tally.tested += 1
        if not predicted:
            tally.unknown += 1


def _training(selection: Selection, judge: "Judge") -> Iterator[str]:
    snapshot, model, given = selection.snapshot, selection.pipeline.model, judge.fit.given
    yield f"- Exported on {date.today()}, from the project {_escaped(snapshot.file.name)}."
    yield f"- {len(given.yes.slots):,} answers of yes and {len(given.no.slots):,} of no, all a person's."
    yield f"- The statistics of {len(judge.fit.prepared.space.points):,} views of images, without labels."
    trunks = " and ".join(member.card.trunk for member in model.members)
    yield f"- Trunk: {trunks}, {'adapted to the labels' if snapshot.adapted else 'frozen'}."
    data = _escaped(model.card.training_data or "not stated")
    yield f"- Method: {snapshot.method}. The training data of its heads: {data}."
    if judge.normal and snapshot.inspection:
        name = _escaped(selection.classes[snapshot.inspection.normal])
        yield f"- {name} is normal, with {100 * snapshot.inspection.false_alarms:g}% false alarms accepted."


def _share(count: int, total: int) -> str:
    if not total:
        return "not known"
    low, high = share_interval(count, total)
    return f"{count / total:.0%} ({low:.0%} to {high:.0%}), {count:,} of {total:,}"


def _escaped(text: str) -> str:
    """Return a user's text so that Markdown shows it as it is."""
    return "".join(f"\\{character}" if character in "\\`*[]<>|&~" else character for character in text)
