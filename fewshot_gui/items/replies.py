"""The plain records with which the engine replies to the window."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fewshot_gui.items import Box, Example
from fewshot_gui.items.predictions import Prediction


@dataclass(frozen=True)
class Answered:
    """What became of some answers."""

    stored: bool  # False: there are conflicts, so nothing was changed until the user chooses
    changed: bool  # False also if the project held these answers already
    images: int
    conflicts: int  # earlier answers of a person that the new ones contradict
    unreadable: tuple[str, ...]  # a message for each file that was skipped
    by_class: Mapping[str, int]  # how many images got a yes to each class


@dataclass(frozen=True)
class FeatureChoice:
    """The columns that the classifier could use."""

    columns: list[str]  # those that hold numbers, true size first
    useful: list[str]  # those in use that tell the classes apart


@dataclass(frozen=True)
class Neighbour:
    """An example that is close to the selected image."""

    example: Example
    label: str
    distance: float


@dataclass(frozen=True)
class Details:
    """Why one image has its prediction."""

    prediction: Prediction
    neighbours: tuple[Neighbour, ...]  # the closest first
    deciding: Mapping[str, Box] = field(default_factory=dict)  # by class, the tile that is most like it
    drawn: Mapping[str, tuple[Box, ...]] = field(default_factory=dict)  # by class, a person's boxes
    likeliest: tuple[str, ...] = ()  # the classes that the model could give it, the likeliest first
