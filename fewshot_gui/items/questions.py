"""The questions that Check asks, and how many of them make a round."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items.arrays import Rows

CHOICES = 12  # classes that are offered beside one image
SAMPLE_ROUND = 200  # images of a sample that the window asks about in one sitting
IMAGE_ROUND = 15  # images that the window draws at a time


class Plan(NamedTuple):
    """The predictions that an audit would cover, and the fewest answers that it would take."""

    min_confidence: float
    rows: NDArray[np.int64]  # an image comes once for each of its labels
    class_indices: NDArray[np.int64]
    attempt: int
    fewest_answers: int
    most_answers: int  # that the window asks for in one sitting
    likely: bool  # to pass, going by the confidences


class AuditForecast(NamedTuple):
    """What a new audit would take, or what is left of an open one."""

    size: int  # the predictions that it covers
    given: int  # the answers that it has already
    fewest_answers: int
    most_answers: int
    likely: bool  # to pass


class Question(NamedTuple):
    """Whether some images are of one class, or with no `name`, which class one image or visit is."""

    name: str | None
    rows: Rows  # none if the file of a random question has gone
    mostly_right: bool = True
    likeliest: tuple[str, ...] = ()  # the classes to offer for one image
    is_visit: bool = False  # the rows are all of its frames, in order of time


def is_running_low(queue: Sequence[Question]) -> bool:
    """Return whether to fetch more questions now, so that none has to be waited for."""
    return not queue or (len(queue) == 1 and queue[0].name is None)
