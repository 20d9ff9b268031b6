"""A sequential test that enough of a fixed set of labels are right, valid whenever it is stopped.

The labels are checked in random order, without replacement. The evidence is a likelihood ratio: how probable
the answers are if the set meets its target, averaged over every count of errors that would, against how
probable they are if it has one error too many. For any set that misses its target, that ratio is a
non-negative supermartingale that starts at 1. By Ville's inequality it then ever reaches 1 / risk with
probability at most `risk`.
"""

import bisect
import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

CONFIDENCE = 0.95

_MIXED = 200  # counts of errors; any fixed choice of them is valid
_HOPELESS = 0.1  # evidence below which more answers are unlikely to turn it
_ERROR_PRIOR = 1, 4  # of a beta distribution, which favours few errors; any fixed one is valid
_HEADROOM = 3  # the expected errors of a proposed set are this many times fewer than its target allows


def risk_of_attempt(attempt: int) -> float:
    """Return the risk that the 1st, 2nd, ... audit of an image may take. They sum to 1 - CONFIDENCE."""
    return (1 - CONFIDENCE) / (attempt * (attempt + 1))


def proposed_threshold(confidence: NDArray[np.float32], target: float) -> float:
    """Return the lowest confidence that leaves a set likely to pass, or else the median."""
    ranked = np.sort(confidence)[::-1]
    expected_errors = np.cumsum(1 - ranked, dtype=np.float64) / np.arange(1, len(ranked) + 1)
    kept = int(np.count_nonzero(expected_errors <= (1 - target) / _HEADROOM))
    return float(ranked[kept - 1 if kept else len(ranked) // 2])


def is_promising(confidence: NDArray[np.float32], target: float) -> bool:
    """Return whether these predictions should have at most half the errors that the target allows."""
    return float(np.mean(1 - confidence)) <= (1 - target) / 2


def accuracy_interval(size: int, right: int, wrong: int) -> tuple[float, float]:
    """Return a 95% interval for the share of `size` labels that is right, valid whenever the checking stops.

    It keeps each count of errors that the answers are not 20 times less probable under than they are on
    average, over all counts. For the true count that ratio is a supermartingale, as in the test.
    """
    checked = right + wrong
    if not checked:
        return 0.0, 1.0
    on_average = _log_beta(_ERROR_PRIOR[0] + wrong, _ERROR_PRIOR[1] + right) - _log_beta(*_ERROR_PRIOR)

    def is_plausible(errors: int) -> bool:
        if not wrong <= errors <= size - right:
            return False
        in_this_order = _log_perm(errors, wrong) + _log_perm(size - errors, right) - _log_perm(size, checked)
        return in_this_order - on_average > math.log(1 - CONFIDENCE)

    likeliest = min(wrong * (size + 1) // checked, size)
    fewest = bisect.bisect_left(range(likeliest), True, key=is_plausible)
    most = size - bisect.bisect_left(range(size, likeliest, -1), True, key=is_plausible)
    return (size - most) / size, (size - fewest) / size


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Return the Clopper-Pearson 95% interval of a share, from a sample whose size was fixed beforehand."""
    from scipy.special import betaincinv

    tail = (1 - CONFIDENCE) / 2
    low = betaincinv(count, total - count + 1, tail) if count else 0
    high = betaincinv(count + 1, total - count, 1 - tail) if count < total else 1
    return float(low), float(high)


def _log_perm(total: int, taken: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(total - taken + 1)


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@dataclass(frozen=True)
class SequentialTest:
    """A test that a share `target` of `size` labels is right, which errs with at most this `risk`."""

    size: int
    target: float
    risk: float

    @property
    def allowed(self) -> int:
        """The most errors with which the set meets its target."""
        return math.floor((1 - Fraction(str(self.target))) * self.size)  # in floats, 1 - 0.9 is below 0.1

    def passes(self, right: int, wrong: int) -> bool:
        return self._log_evidence(right, wrong) >= -math.log(self.risk)

    def is_hopeless(self, right: int, wrong: int) -> bool:
        """Return whether to give up, which costs no validity and saves the user's time."""
        return self._log_evidence(right, wrong) < math.log(_HOPELESS)

    def fewest_more(self, right: int, wrong: int) -> int:
        """Return how many more answers it takes to pass, if all of them are right."""
        more = range(self.size - right - wrong)
        return bisect.bisect_left(more, True, key=lambda extra: self.passes(right + extra, wrong))

    def _log_evidence(self, right: int, wrong: int) -> float:
        if wrong > self.allowed:
            return -math.inf
        if right >= self.size - self.allowed:
            return math.inf
        errors = np.linspace(0, self.allowed, min(self.allowed + 1, _MIXED)).round()
        mixture = np.logaddexp.reduce(self._log_likelihood(errors, right, wrong)) - math.log(len(errors))
        return float(mixture - self._log_likelihood(np.array([self.allowed + 1.0]), right, wrong)[0])

    def _log_likelihood(self, errors: NDArray[np.float64], right: int, wrong: int) -> NDArray[np.float64]:
        """Return the answers' log-likelihood for each count of errors in the set, up to a constant."""
        from scipy.special import gammaln  # infinite at 0, -1, ..., which rules out the impossible counts

        correct = self.size - errors
        ways_wrong = gammaln(errors + 1) - gammaln(errors - wrong + 1)
        ways: NDArray[np.float64] = ways_wrong + gammaln(correct + 1) - gammaln(correct - right + 1)
        return ways
