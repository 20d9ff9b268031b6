"""The classifier as an ONNX model. It has not learned from the project's validation split."""

from typing import TYPE_CHECKING

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.option import Option
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.splitting import validation_rows
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.project import validation

if TYPE_CHECKING:
    from fewshot_gui.prediction.fit import Fit

ALL_LABELS = Option(
    "all_labels",
    "Also learn from the validation split that was exported",
    "also learn from the validation split that was exported, which then cannot score the model",
    bool,
)


def write(selection: Selection, staged: Staged) -> None:
    from fewshot_gui.exchange.formats.onnx_tracing import write_model  # loads torch

    write_model(selection, _fit_without_validation(selection), staged)


def _fit_without_validation(selection: Selection) -> "Fit":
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
    fit = results.predictor.fit_without(results.fit, results.slots[rows]) if len(rows) else results.fit
    if fit is None or len(fit.classes) < len(results.fit.classes):
        raise FewshotError(
            "A class has no example outside the validation split. Confirm more, or learn from all labels."
        )
    if len(rows):
        selection.add_note(f"it has not learned from the {len(rows):,} labels of the validation split")
    learned_slots = np.append(fit.given.yes.slots, fit.given.no.slots)
    for row in np.flatnonzero(np.isin(results.slots, learned_slots)).tolist():
        selection.learned |= validation.digests_of(pipeline, row)
    return fit


FORMAT = Format(
    "ONNX model",
    "The classifier with its class names and preprocessing, to run without this program",
    write,
    ".onnx",
    include=None,
    splits=True,
    options=(ALL_LABELS,),
)
