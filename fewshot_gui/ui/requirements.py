"""What an entry of the window's tables can require of the kind of item. Without that, it is not shown.

Actions, settings, sections, jobs, advice and the needs of Check each name one of these as `requires`.
"""

from collections.abc import Callable
from typing import NamedTuple

from fewshot_gui.items import ItemKind


class Requirement(NamedTuple):
    is_met_by: Callable[[ItemKind], bool]


NOTHING = Requirement(lambda kind: True)
FINDER = Requirement(lambda kind: kind.is_searched)
SEQUENCES = Requirement(lambda kind: kind.has_sequences)
NORMAL_CLASS = Requirement(lambda kind: kind.is_inspected)
SINGLE_IMAGES = Requirement(lambda kind: not (kind.has_boxes or kind.has_sequences))
FRAMING = Requirement(lambda kind: kind.can_be_framed)
ADAPTING = Requirement(lambda kind: kind.can_adapt)


def without(requirement: Requirement) -> Requirement:
    return Requirement(lambda kind: not requirement.is_met_by(kind))
