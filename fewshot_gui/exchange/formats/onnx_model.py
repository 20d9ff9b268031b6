"""The classifier as an ONNX model, with its report. It has not learned from the validation split."""

from typing import TYPE_CHECKING

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.model_report import TITLE, model_report
from fewshot_gui.exchange.options import Option
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.splitting import validation_rows
from fewshot_gui.exchange.staging import Staged, stage_file
from fewshot_gui.prediction.training_set import Slots
from fewshot_gui.project import validation
from fewshot_gui.project.judging import judge_of, require_judge

if TYPE_CHECKING:
    from fewshot_gui.prediction.judge import Judge

ALL_LABELS = Option(
    "all_labels",
    "also learn from the validation split that was exported, which then cannot score the model",
    bool,
    title="Also learn from the validation split that was exported",
)
BATCHES = Option(
    "batches",
    "take a batch of images of one size, and give each output a first axis for them",
    bool,
    title="Take a batch of images",
)


def write(selection: Selection, staged: Staged) -> None:
    from fewshot_gui.exchange.formats.onnx_tracing import write_model  # loads torch

    judge, held_out = _judge_without_validation(selection)
    report = model_report(selection, judge, held_out)
    file = staged.target.with_suffix(".report.md")
    is_ours = file.is_file() and file.read_bytes().startswith(TITLE.encode())
    with stage_file(file, selection.snapshot.folder, is_ours) as staged_report:
        staged_report.path.write_text(report, encoding="utf-8")
        write_model(selection, judge, staged, report, batches=bool(selection.option(BATCHES)))
    selection.add_note(f"its report is {file.name}")


def _judge_without_validation(selection: Selection) -> "tuple[Judge, Slots]":
    """Return the classifier to export, and the images whose answers it has not learned."""
    pipeline, results, snapshot = selection.pipeline, selection.results, selection.snapshot
    if results.fit is None:
        raise FewshotError(
            snapshot.reading.problem
            or f"{snapshot.file}: there is no classifier yet. Give a class an example first."
        )
    selection.learned = set()
    validation_rows(selection)
    held_out = selection.held_out or validation.held_out_digests(pipeline)
    if selection.option(ALL_LABELS):
        held_out = set()
    if validation.adapted_on(pipeline, held_out):
        raise FewshotError(
            "The model was adapted on images of the validation split. Export that split as a training set, "
            "and adapt again, which leaves it out. Or let the model learn from all labels."
        )
    rows = validation.answered_rows_among(pipeline, held_out)
    require_judge(pipeline, results)
    judge = judge_of(results, without=results.slots[rows])
    if judge is None or len(judge.fit.classes) < len(results.fit.classes):
        raise FewshotError(
            "A class has no example outside the validation split. Confirm more, or learn from all labels."
        )
    if len(rows):
        selection.add_note(f"it has not learned from the {len(rows):,} labels of the validation split")
    learned_slots = judge.fit.given.answered_slots
    for row in np.flatnonzero(np.isin(results.slots, learned_slots)).tolist():
        selection.learned |= validation.digests_of(pipeline, row)
    return judge, results.slots[rows]


FORMAT = Format(
    "ONNX model",
    "The classifier with its class names and preprocessing, to run without this program",
    write,
    ".onnx",
    include=None,
    splits=True,
    options=(ALL_LABELS, BATCHES),
)
