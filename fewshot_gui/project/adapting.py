"""Adapting a project's model to its folder: what to learn from, how long it takes, and what came of it."""

import math
import threading
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewshot_gui.backbones import Cache, Reader
from fewshot_gui.errors import FewshotError
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project.choice import require_whole_images
from fewshot_gui.training import adaptation_recipe
from fewshot_gui.training.adaptation_recipe import HOLD_OUT_EVERY, UNLABELLED, require_examples

if TYPE_CHECKING:
    from fewshot_gui.project.workspace import Workspace

_CHANCE = 0.05


@dataclass(frozen=True)
class Adaptation:
    """What adapting found. Its `str` says so in words."""

    kept: bool
    held_out: int
    """How many examples were kept out of the training, to check it."""
    right_before: int
    right_after: int
    p_value: float
    """The chance of a gain this large if adapting made no difference (one-sided sign test)."""

    def __str__(self) -> str:
        counts = (
            f"{self.right_after} of {self.held_out} held-out examples right, "
            f"against {self.right_before} without adapting"
        )
        if not self.kept:
            return f"Adapting did not help, so nothing was changed: {counts}."
        if self.right_after == self.right_before:
            counts += ", and with better probabilities"
        doubt = " So small a gain could be chance." * (self.p_value > _CHANCE)
        return f"Adapted to this folder: {counts}.{doubt}"


@dataclass(frozen=True)
class Forecast:
    """What adapting would take on this machine, roughly."""

    trial_seconds: float  # to train and to check
    final_seconds: float  # if that helps: to train on every example, and to read the folder again
    images: int
    examples: int
    held_out: int
    replaces: bool  # the model is adapted already


class Adapting:
    """One attempt. It takes what it needs from the workspace at once, so the labels may change meanwhile.

    It always starts from the unadapted model, and is compared with it: earlier adapters may have been
    trained on the examples that are now held out.
    """

    def __init__(self, workspace: "Workspace") -> None:
        workspace.require_readable()
        require_whole_images(workspace.store.state, "Adapting")
        self.progress = Progress("Preparing", 0, 0)
        self._workspace = workspace
        self._model = replace(workspace.model, adapters=None)
        self._replaces = workspace.model.adapters is not None
        self._method = workspace.method
        self._recipe = adaptation_recipe.RECIPE
        self._folder, self._paths = workspace.folder, workspace.intake.catalog.files.paths
        self._cancelled = threading.Event()
        self._thread = ThreadPoolExecutor(1, "adapt")
        if not self._model.variant:
            raise FewshotError(
                f"The model {self._model.name} cannot be adapted: only DINOv2 trunks can. "
                "Switch to default, fast or best."
            )
        self._examples = self._choose_examples()
        self._labels = np.array([label for _, label in self._examples], np.int64)
        require_examples(self._labels)
        # An example that was not chosen may be among these. It is then an image like any other.
        order = np.random.default_rng(0).permutation(len(self._paths))[: self._recipe.most_unlabelled]
        self._sample = [self._folder / self._paths[row] for row in order]

    def forecast(self) -> Forecast:
        from fewshot_gui.training.adaptation_tuning import measure_pace  # loads timm

        pace = measure_pace(self._model, self._recipe, self._sample)
        checked = len(self._examples) + min(self._recipe.context, len(self._sample))
        learned_from = len(self._examples) + self._recipe.trusted * len(self._sample)
        training = pace.tuning + pace.loading * learned_from
        return Forecast(
            trial_seconds=training + pace.reading * checked,
            final_seconds=training + pace.reading * len(self._paths),
            images=len(self._paths),
            examples=len(self._examples),
            held_out=int((np.bincount(self._labels) // HOLD_OUT_EVERY).sum()),
            replaces=self._replaces,
        )

    def run(self, report: Report) -> tuple[bytes, Adaptation]:
        """Train, check, and if that helped read the folder again, into the cache. Safe on any thread."""
        from fewshot_gui.training.adaptation import adapt  # loads timm

        images = self._examples + [(file, UNLABELLED) for file in self._sample]
        weights, check = adapt(self._model, self._method, images, self._recipe, report)
        before, after = check.right
        if check.helps:
            with Reader(self._model.adapted(weights), Cache()) as reader:
                reads = reader.read((path, self._folder / path) for path in self._paths)
                for done, _ in enumerate(reads, 1):
                    report(Progress("Reading again", done, len(self._paths)))
        p_value = sign_test(int((after & ~before).sum()), int((before & ~after).sum()))
        return weights, Adaptation(check.helps, len(before), int(before.sum()), int(after.sum()), p_value)

    def conclude(self, weights: bytes, found: Adaptation) -> Adaptation:
        """Store what `run` gave, as one undo step, if it helps."""
        if found.kept:
            with self._workspace.edit("Adapt to this folder") as draft:
                if self._workspace.model.name != self._model.name:
                    raise FewshotError("The model was switched while it was being adapted. Adapt it again.")
                if weights != self._workspace.model.adapters:
                    draft.set_adapters(weights)
        return found

    def start(self) -> Future[tuple[bytes, Adaptation]]:
        """`run` on a thread, which keeps `progress` up to date."""
        self.outcome = self._thread.submit(self.run, self._note)
        return self.outcome

    def cancel(self) -> None:
        """The outcome of `start` will soon be a `CancelledError`."""
        self._cancelled.set()

    def close(self) -> None:
        self.cancel()
        self._thread.shutdown()

    def _note(self, progress: Progress) -> None:
        if self._cancelled.is_set():
            raise CancelledError
        self.progress = progress

    def _choose_examples(self) -> list[tuple[Path | bytes, int]]:
        """From each class in turn, so that a limit costs only the large ones."""
        workspace, bins = self._workspace, self._workspace.bins
        state, present = workspace.store.state, workspace.intake.catalog.present
        turns = zip_longest(
            *([(example, label) for example in each.examples] for label, each in enumerate(bins))
        )
        most = max(self._recipe.most_examples, HOLD_OUT_EVERY * len(bins))
        chosen: list[tuple[Path | bytes, int]] = []
        for example, label in islice(filter(None, chain.from_iterable(turns)), most):
            if example.row is not None and present[example.row]:
                chosen.append((self._folder / example.path, label))
            elif (image := state.image_at[example.path]) in state.copies:
                chosen.append((workspace.store.copy(image), label))
        return chosen


def sign_test(wins: int, losses: int) -> float:
    """The chance of at least so many wins in so many tosses of a fair coin."""
    tosses = wins + losses
    return sum(math.comb(tosses, heads) for heads in range(wins, tosses + 1)) / (1 << tosses)
