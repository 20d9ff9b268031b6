"""The result of comparing methods. It is apart from `comparison`, so that the window need not load torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Trial:
    """How one method fared on examples that it had not been given."""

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
