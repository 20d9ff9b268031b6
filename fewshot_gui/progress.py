"""How a long job reports, whichever front end shows it."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """`done` of `total` units of a task, such as "Reading" images or "Downloading dinov2-small" bytes."""

    task: str
    done: int
    total: int
    unit: str = "image"


Report = Callable[[Progress], None]
"""Told of each step. It cancels the job by raising."""


def ignore(progress: Progress) -> None:
    """The report of a job that nobody watches."""
