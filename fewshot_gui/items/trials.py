"""What trying another method, or adapting the model, costs and gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fewshot_gui.progress import Progress


@dataclass(frozen=True)
class Adaptation:
    """The result of adapting. Its `str` is a sentence for the user."""

    kept: bool
    held_out: int
    """How many examples were kept out of the training, to check it."""
    right_before: int
    right_after: int
    p_value: float
    """The chance of a gain this large if adapting made no difference (paired t-test of Brier scores)."""

    def __str__(self) -> str:
        counts = (
            f"{self.right_after} of {self.held_out} held-out examples right, "
            f"against {self.right_before} without adapting"
        )
        if self.kept:
            return f"Adapted to this folder: {counts}."
        if self.right_after > self.right_before:
            return f"The gain from adapting could be chance, so nothing was changed: {counts}."
        return f"Adapting did not help, so nothing was changed: {counts}."


@dataclass(frozen=True)
class Forecast:
    """An estimate of the time that adapting takes on this machine."""

    trial_seconds: float  # to train and to check
    final_seconds: float  # if that helps: to embed the rest of the folder again
    images: int
    examples: int
    held_out: int


@dataclass(frozen=True)
class Trial:
    """One method's result on examples that it had not been given."""

    method: str
    right: int
    asked: int
    low: float
    """With `high`, Wilson's 95% interval of the accuracy, from 0 to 1."""
    high: float
    seconds: float
    """To fit once, and to score the folder, or a sample of 2,048 images of a larger one."""

    @property
    def accuracy(self) -> float:
        return self.right / self.asked


@dataclass(frozen=True)
class Comparison(Progress):
    """The results of comparing methods: so far, as the progress, and in the end all of them."""

    trials: tuple[Trial, ...] = ()
    failures: tuple[tuple[str, str], ...] = ()  # (method, reason)
    summaries: Mapping[str, str] = field(default_factory=dict)  # of the methods, by name


class ModelChoices(NamedTuple):
    """The shipped models and the methods, each by name."""

    models: dict[str, str]  # the summary of each
    megabytes: dict[str, int]  # of each model's download, until the user agrees to it
    words_model: str  # the one that reads text
    methods: dict[str, str]  # the summary of each
    default_method: str
