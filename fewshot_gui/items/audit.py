"""An audit as a person sees it: its counts, its next question, and what it has shown."""

import math
from dataclasses import dataclass

from fewshot_gui.items.intervals import CONFIDENCE, SequentialTest, accuracy_interval, risk_of_attempt

DEFAULT_TARGET = 0.95
OPEN, PASSED, FAILED, STOPPED = "open", "passed", "failed", "stopped"


@dataclass(frozen=True)
class Audit:
    """One attempt to show that a set of predictions is right often enough."""

    target: float
    label: str | None  # the one class that it covers, or None for all
    min_confidence: float
    size: int
    attempt: int  # 1, or more if earlier audits covered some of these images
    right: int
    wrong: int
    outcome: str  # "open", "passed", "failed" or "stopped"
    question: str | None  # the path of the image to ask about next, while it is open
    asks_about: str | None = None  # with several labels an image: the class that it may or may not show
    holds: bool = False  # it passed, and the images and labels that it was about are still the project's
    unit: str = "image"  # what was drawn and counted: "image", "object" or "frame"

    @property
    def test(self) -> SequentialTest:
        return SequentialTest(self.size, self.target, risk_of_attempt(self.attempt))

    @property
    def fewest_more(self) -> int:
        """How many answers are still needed, if every one agrees with the prediction."""
        return self.test.fewest_more(self.right, self.wrong)

    @property
    def accuracy(self) -> float | None:
        """The share of the checked predictions that were right, or None before the first answer."""
        return self.right / (self.right + self.wrong) if self.right or self.wrong else None

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% interval for the share of all its predictions that are right, whenever the audit stopped."""
        return accuracy_interval(self.size, self.right, self.wrong)

    @property
    def estimate(self) -> str:
        """`accuracy` and `interval` as a sentence, or nothing before the first answer."""
        if self.accuracy is None:
            return ""
        low, high = math.floor(100 * self.interval[0]), math.ceil(100 * self.interval[1])
        return f"About {self.accuracy:.0%} are right (95% interval: {low}% to {high}%)."

    @property
    def statement(self) -> str:
        """What has been shown, or why not and what to do next."""
        if self.unit == "frame":
            return f"{self._finding()} Its unit is the single frame, not the sequence or the record."
        return self._finding()

    def _finding(self) -> str:
        which = f"these {self.size:,} labels" + (f" of {self.label}" if self.label else "")
        claim = f"least {100 * self.target:g}% of {which} are right"
        checked = f"{self.wrong:,} of the {self.right + self.wrong:,} checked disagreed"
        if self.outcome == PASSED and not self.holds:
            return (
                f"An audit of {self.size:,} labels passed, but those images or labels have changed since. "
                "It says nothing about the present ones, so audit again."
            )
        if self.outcome == PASSED:
            scope = (
                f"This promises nothing about images of {self.label} that were given another label."
                if self.label
                else "This promises nothing about any one class: audit a rare class alone."
            )
            return f"At {claim}, with {CONFIDENCE:.0%} confidence. {scope}"
        if self.outcome == OPEN:
            return f"It has not been shown yet that at {claim}: {checked}."
        shown = f"It could not be shown that at {claim}: {checked}. {self.estimate}".rstrip()
        return (
            f"{shown} Improve the model with more labels, "
            "then try again, perhaps with a lower target or one class at a time."
        )
