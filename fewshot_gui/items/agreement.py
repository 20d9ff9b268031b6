"""How well two people agree: Cohen's kappa, over all classes and for each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

Opinion = Mapping[str, bool]
"""One person's yes or no to classes, for one image."""


@dataclass(frozen=True)
class ClassAgreement:
    """How often two people gave one class, among the images that both answered for it."""

    label: str
    both: int
    only_mine: int
    only_theirs: int
    neither: int

    @property
    def kappa(self) -> float | None:
        return _kappa([self])

    @property
    def differing_by_chance(self) -> float:
        """How many answers would differ if each person gave the class as often, but at random."""
        mine, theirs = self.both + self.only_mine, self.both + self.only_theirs
        total = mine + self.only_theirs + self.neither
        return (mine * (total - theirs) + theirs * (total - mine)) / total


@dataclass(frozen=True)
class Agreement:
    """Two people's answers to the same images. As text, it is one line for the user."""

    compared: int  # images
    agreed: int  # of those, on every class that both answered
    inherited: int  # images left out, because one project's answer came from the other
    classes: tuple[ClassAgreement, ...]

    @classmethod
    def of(
        cls,
        pairs: Iterable[tuple[Opinion, Opinion]],
        names: Sequence[str],
        inherited: int,
        *,
        exclusive: bool,
    ) -> "Agreement":
        """Count the answers. Where classes are `exclusive`, an image counts only if both have named it."""
        place = {name: at for at, name in enumerate(names)}
        counts, compared, agreed = np.zeros((len(names), 2, 2), int), 0, 0
        for mine, theirs in pairs:
            if exclusive:
                named = [{name for name, yes in opinion.items() if yes} for opinion in (mine, theirs)]
                asked = set.union(*named) if all(named) else set()
            else:
                asked = set(mine.keys() & theirs.keys())
            said = [(place[name], int(mine.get(name, False)), int(theirs.get(name, False))) for name in asked]
            for cell in said:
                counts[cell] += 1
            compared += bool(said)
            agreed += bool(said) and all(one == other for _, one, other in said)
        if exclusive:
            counts[:, 0, 0] = compared - counts.sum((1, 2))
        classes = (
            ClassAgreement(name, both, only_mine, only_theirs, neither)
            for name, ((neither, only_theirs), (only_mine, both)) in zip(names, counts.tolist(), strict=True)
            if both or only_mine or only_theirs
        )
        return cls(compared, agreed, inherited, tuple(classes))

    @property
    def kappa(self) -> float | None:
        """1 for full agreement, and 0 for as much as chance gives. None if both gave only one answer ever."""
        return _kappa(self.classes)

    def __str__(self) -> str:
        if not self.compared:
            return "no image was answered independently by both"
        kappa = "" if self.kappa is None else f" (Cohen's kappa {self.kappa:.2f})"
        return f"agreed on {self.agreed:,} of the {self.compared:,} that both answered independently{kappa}"


def _kappa(classes: Sequence[ClassAgreement]) -> float | None:
    """Return kappa from yes-or-no tables. Over exclusive classes, it equals that of their matrix."""
    by_chance = sum(class_.differing_by_chance for class_ in classes)
    differing = sum(class_.only_mine + class_.only_theirs for class_ in classes)
    return 1 - differing / by_chance if by_chance else None
