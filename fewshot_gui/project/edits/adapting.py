"""Adapting a project's model to its folder: the examples, the forecast of its time, and the result."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fewshot_gui.backbones import Cache, Embedder, load_model
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.trials import Adaptation, Forecast
from fewshot_gui.methods.confidence import TestedPredictions
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project import kept
from fewshot_gui.project.choice import require_whole_images
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.preparation import tested_key
from fewshot_gui.project.validation import answered_rows_among, held_out_digests
from fewshot_gui.training import adaptation_recipe
from fewshot_gui.training.adaptation_recipe import UNLABELLED, hold_out, require_examples


class AdaptationRun:
    """One attempt to adapt. It collects its examples at once, so the labels may change meanwhile.

    It always starts from the unadapted model, and is compared with it: earlier adapters may have been
    trained on the examples that are now held out.
    """

    def __init__(self, pipeline: Pipeline, threads: int | None = None) -> None:
        pipeline.require_readable()
        require_whole_images(
            "Adapting", pipeline.model.framing, exclusive=not pipeline.store.state.multi_label
        )
        if not pipeline.kind.can_adapt:
            raise FewshotError(
                f"Adapting needs a project of whole images, and this one is of {pipeline.kind.plural}."
            )
        self._pipeline = pipeline
        pipeline.images.read_clips()
        if pipeline.kind.has_sequences:
            pipeline.images.read_times()
        self._model = load_model(pipeline.choice.model).framed(pipeline.choice.framing)
        self._embeds_folder = not pipeline.model.fixed_camera  # else `Project.embed` does, in batches
        self._method = pipeline.choice.method
        self._class_ids = np.array([entry.id for entry in pipeline.store.state.ordered_classes()], np.int64)
        self._tested = TestedPredictions.none()
        self._recipe = replace(adaptation_recipe.RECIPE, threads=threads)
        self._folder, self._paths = pipeline.images.items.folder, pipeline.images.files.scan.paths
        if not self._model.trunk.is_dinov2:
            raise FewshotError(
                f"The model {self._model.name} cannot be adapted: only DINOv2 trunks can. "
                "Switch to default, fast or best."
            )
        self._examples, example_rows = self._readable_examples()
        self._labels = np.array([label for _, label in self._examples], np.int64)
        items, examples = pipeline.images.items, pipeline.images.answers.examples
        unlabelled = np.setdiff1d(np.flatnonzero(items.present), examples["row"][examples["yes"]])
        rows = np.random.default_rng(0).permutation(unlabelled)[: self._recipe.most_unlabelled]
        self._sample = [self._folder / items.paths[row] for row in rows]
        self._sequences = None  # of the examples, then of the sample
        groups = items.sequences.shared
        if groups is not None:
            numbers = (-1 - index if row is None else groups[row] for index, row in enumerate(example_rows))
            self._sequences = np.array([*numbers, *groups[rows]], np.int64)
        self._labels = np.append(self._labels, np.full(len(rows), UNLABELLED))
        require_examples(self._labels, self._sequences)

    def forecast(self) -> Forecast:
        from fewshot_gui.training.adaptation_tuning import measure_pace  # loads timm

        files = self._sample or [self._folder / path for path in self._paths]
        pace = measure_pace(self._model.first, self._recipe, files)
        held_out = int(hold_out(self._labels, self._recipe.most_examples, self._sequences).sum())
        checked = len(self._examples) + len(self._sample)
        trained_on = len(self._examples) - held_out
        loading = pace.loading * (trained_on + self._recipe.trusted_for(trained_on) * len(self._sample))
        return Forecast(
            trial_seconds=pace.step * self._recipe.steps_for(trained_on) + loading + pace.reading * checked,
            final_seconds=pace.reading * max(len(self._paths) - checked, 0),
            images=len(self._paths),
            examples=len(self._examples),
            held_out=held_out,
        )

    def run(self, report: Report) -> tuple[bytes, Adaptation]:
        """Return adapters and their check. If they help, embed the folder with them. Safe on any thread."""
        from fewshot_gui.training.adaptation import adapt  # loads timm

        images = self._examples + [(file, UNLABELLED) for file in self._sample]
        weights, check = adapt(self._model, self._method, images, self._recipe, report, self._sequences)
        self._tested = check.tested._replace(class_ids=self._class_ids[check.tested.class_ids])
        before, after = check.right
        if check.helps and self._embeds_folder:
            with Embedder(self._model.adapted(weights), Cache(), self._recipe.threads) as embedder:
                results = embedder.embed((path, self._folder / path) for path in self._paths)
                for done, _ in enumerate(results, 1):
                    report(Progress("Reading again", done, len(self._paths)))
        return weights, Adaptation(
            check.helps, len(before), int(before.sum()), int(after.sum()), check.p_value
        )

    def conclude(self, weights: bytes, found: Adaptation) -> Adaptation:
        """Store what `run` gave, as one undo step, if it helps."""
        if found.kept:
            self.keep_tested_predictions(weights)
            with self._pipeline.edit("Adapt to this folder") as edit:
                if self._pipeline.model.name != self._model.name:
                    raise FewshotError("The model was switched while it was being adapted. Adapt it again.")
                if weights != self._pipeline.model.adapters:
                    edit.set_adapters(weights)
        return found

    def keep_tested_predictions(self, weights: bytes) -> None:
        """Store the check's predictions, by which the adapted model's confidence is corrected at first."""
        key = tested_key(self._model.adapted(weights), self._method)
        kept.write_tested(self._pipeline.store, key, self._tested)

    def _readable_examples(self) -> tuple[list[tuple[Path | bytes, int]], list[int | None]]:
        """Return each example's file, or else its stored copy, with the number of its class; and its row."""
        pipeline = self._pipeline
        state, present = pipeline.store.state, pipeline.images.items.present
        found: list[tuple[Path | bytes, int]] = []
        rows: list[int | None] = []
        validation = set(answered_rows_among(pipeline, held_out_digests(pipeline)).tolist())
        for label, class_ in enumerate(pipeline.images.classes):
            for example in class_.examples:
                if example.row in validation:  # an exported model is scored on those
                    continue
                if example.row is not None and present[example.row]:
                    found.append((self._folder / example.path, label))
                elif state.image_at[example.path] in state.copies:
                    found.append((pipeline.store.copy(state.image_at[example.path]), label))
                else:
                    continue
                rows.append(example.row)
        return found, rows
