"""Which page to show next, so that a person finishes a folder in the fewest actions.

A page is some images and one class. It costs one action, and a click for each exception. It is shown only if
it settles its images for fewer actions each than a price. The lowest price is tried first, so that the model
learns from the sure images before it has to place the others.

Shapes: n images, C classes, E the width of a point.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Floats, Mask
from fewshot_gui.items.arrays import unit
from fewshot_gui.review import page_odds
from fewshot_gui.review.page_odds import PageOdds

Places = NDArray[np.int64]


class PageRules(NamedTuple):
    """Which pages are worth showing."""

    prices: tuple[float, ...]  # in actions an image, from the lowest
    fewest_images: int
    may_be_mostly_wrong: bool  # the person then clicks the right images instead of the wrong ones


BESIDE_CHOICES = PageRules((0.3, 0.9), fewest_images=4, may_be_mostly_wrong=False)
"""For the window, where an image that is on no page costs about one key."""
BESIDE_TYPING = PageRules((0.3, 1.1, 3.0), fewest_images=1, may_be_mostly_wrong=True)
"""For `Project.next_page`, where an image that is on no page costs a typed name."""

_LOOKING = 0.03  # actions an image, or a page that is mostly wrong would be filled with hopeless ones
_DRAWS = 128  # of a page's answers, to judge a split
_CORRELATION = 0.98  # between the answers of two images at one point
_SEEDS = 12  # images around which a page may be split


class ChosenPage(NamedTuple):
    column: int
    places: Places  # the likeliest first
    mostly_right: bool


class Candidates:
    """Open images with a classifier's probabilities, and the answers that came after it was fitted."""

    def __init__(
        self, probabilities: Floats, points: Floats, odds: PageOdds, examples: Places, *, exclusive: bool
    ) -> None:
        """`probabilities` is [n, C], and `examples` counts those of each class."""
        self.points, self.exclusive = unit(points), exclusive
        self.yes, self.no = np.zeros((2, *probabilities.shape), bool)
        self._probabilities, self._odds, self._examples = probabilities, odds, examples.copy()
        self._nearest = np.full((2, *probabilities.shape), -1, np.float32)  # no, then yes
        self._offered: dict[tuple[int, int], Floats] = {}  # unanswered features, by place and column
        self.news = 0.0  # how many answers the classifier has yet to learn from, without the expected noes

    def compare_with(self, column: int, points: Floats, *, yes: bool) -> None:
        """Note the [m, E] points of some answers to one class."""
        if len(points) and self.exclusive:
            nearest = self._nearest[int(yes), :, column]
            np.maximum(nearest, (self.points @ unit(points).T).max(1), out=nearest)

    def take_answers(self, yes: Mask, no: Mask) -> None:
        """Take in all [n, C] answers as they are now, which hold the earlier ones."""
        new_yes, new_no = yes & ~self.yes, no & ~self.no
        for column in np.flatnonzero((new_yes | new_no).any(0)).tolist():
            self.compare_with(column, self.points[new_yes[:, column]], yes=True)
            self.compare_with(column, self.points[new_no[:, column]], yes=False)
        answered = [
            (place, column) for place, column in self._offered if no[place, column] or yes[place].any()
        ]
        if answered:
            features = np.stack([self._offered.pop(pair) for pair in answered])
            self._odds.learn(features, np.array([yes[pair] for pair in answered]))
        self._examples += new_yes.sum(0)
        self.news += np.count_nonzero(new_yes) + float(self._probabilities[new_no].sum())
        self.yes, self.no = yes, no

    def open_places(self) -> Places:
        return np.flatnonzero(~self.yes.any(1) if self.exclusive else ~(self.yes | self.no).all(1))

    def features(self, places: Places) -> list[Floats]:
        nearest_no, nearest_yes = self._nearest[:, places]
        given = self._probabilities[places], self.no[places], nearest_yes, nearest_no, self._examples
        return page_odds.features(*given)

    def choose(
        self, size: int, rules: PageRules, skipped: Mask | None = None, other_than: int | None = None
    ) -> ChosenPage | None:
        """Return the best page at the lowest price that any meets. It avoids the column `other_than`."""
        places = self.open_places()
        if skipped is not None:
            places = places[~skipped[places]]
        if not len(places):
            return None
        features = self.features(places) if self.exclusive else []
        chances = self._odds(features) if self.exclusive else self._probabilities[places].clip(1e-6, 1)
        chances[self.yes[places] | self.no[places]] = 0
        best = _best_page(chances, self._examples, size, rules, other_than)
        if best is None:
            if self.exclusive or not chances.any():
                return None
            # With several labels a no is needed too, and a page is the quickest way to give many.
            best = int(np.count_nonzero(chances, 0).argmax()), size
        column, count = best
        page = np.argsort(-chances[:, column], kind="stable")[:count]
        page = page[chances[page, column] > 0]
        if rules.may_be_mostly_wrong:
            page = page[_surest_part(chances[page, column], self.points[places[page]])]
        if features:
            columns = [np.broadcast_to(feature, chances.shape)[page, column] for feature in features]
            for place, own_features in zip(places[page].tolist(), np.stack(columns, 1), strict=True):
                self._offered[place, column] = own_features
        mostly_right = bool(chances[page, column].mean() > 0.5)
        return ChosenPage(column, places[page], mostly_right)


def _best_page(
    chances: Floats, examples: Places, size: int, rules: PageRules, other_than: int | None
) -> tuple[int, int] | None:
    """Return a column, and how many of its likeliest images to show.

    Of the pages that meet a price, it takes the one that saves most for each example that its class has. A
    class with few examples has most to learn, and its images would spoil the pages of others.
    """
    size = min(size, len(chances))
    likeliest = -np.sort(np.partition(-chances, size - 1, axis=0)[:size], axis=0)  # [size, C]
    right = likeliest.cumsum(0)
    sizes = np.arange(1, size + 1)[:, None]
    if rules.may_be_mostly_wrong:
        clicks = _expected_clicks(right, (likeliest * (1 - likeliest)).cumsum(0))
    else:
        clicks = sizes - right
    costs = 1 + clicks + _LOOKING * sizes
    costs[: rules.fewest_images - 1] = np.inf
    for price in rules.prices:
        savings = price * right - costs
        worth = savings.max(0) / np.maximum(examples, 1)
        if (worth > 0).any():
            if other_than is not None:
                worth[other_than] = min(worth[other_than], 1e-9)
            column = int(worth.argmax())
            return column, int(savings[:, column].argmax()) + 1
    return None


def _expected_clicks(right: Floats, variance: Floats) -> Floats:
    """Return the mean of the lesser of right and wrong, for pages of 1, 2, ... images, by a normal law."""
    from scipy.special import erf

    half, spread = np.arange(1, len(right) + 1)[:, None] / 2, np.sqrt(2 * variance + 1e-9)
    gap = np.abs(right - half)
    clicks: Floats = (
        half - gap * erf(gap / spread) - spread * np.exp(-np.square(gap / spread)) / np.sqrt(np.pi)
    )
    clicks[0] = 0
    return clicks.clip(0)


def _surest_part(chances: Floats, points: Floats) -> Places:
    """Split a page for as long as two pages would cost less than one, and return the surest part.

    Images that look alike are right or wrong together, and a page that is all wrong costs no click. So the
    answers are drawn from a Gaussian copula on the likeness of the images.
    """
    from scipy.special import ndtri

    alike = np.square((1 + points.astype(np.float64) @ points.T) / 2)
    factor = np.linalg.cholesky(_CORRELATION * alike + (1 - _CORRELATION) * np.eye(len(points)))
    right = factor @ np.random.default_rng(0).standard_normal((len(points), _DRAWS)) < ndtri(chances)[:, None]
    part = np.arange(len(points))
    while len(part) > 1:
        count = len(part)
        seeds = part[:: math.ceil(count / _SEEDS)]
        orders = np.vstack([part, part[np.argsort(-alike[np.ix_(seeds, part)], axis=1, kind="stable")]])
        first = right[orders].cumsum(1)  # [orders, images before the cut, draws]
        second, sizes = first[:, -1:] - first, np.arange(1, count + 1)[:, None]
        costs = (np.minimum(first, sizes - first) + np.minimum(second, count - sizes - second)).mean(2)
        costs[:, :-1] += 1  # for the second page
        order, cut = np.unravel_index(costs.argmin(), costs.shape)
        if cut == count - 1:
            break
        part = np.sort(max(np.split(orders[order], [cut + 1]), key=lambda half: chances[half].mean()))
    return part
