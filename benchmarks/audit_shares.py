"""Whether the intervals of shares still hold when an audit decides where the sample stops.

python benchmarks/audit_shares.py [--draws 1000]

The folder is made up: 5,000 images in 8 classes, each half as common as the last. All of the model's errors
are sure ones, and take the third class for the first. So the audit stops on just what moves those two shares.
"""

import argparse
from functools import cache

import numpy as np
from baseline import table

from fewshot_gui.items.intervals import SequentialTest, risk_of_attempt
from fewshot_gui.items.questions import SAMPLE_ROUND
from fewshot_gui.review.shares import Evidence, counted, estimate_counts

IMAGES, CLASSES, TARGET, LONGEST = 5000, 8, 0.95, 400


def coverage(errors: float, covered_share: float, draws: int, *, whole: bool) -> float:
    """Return how often the worst class's interval held, in percent. `whole` answers all of the sample."""
    random = np.random.default_rng(0)
    weights = 0.5 ** np.arange(CLASSES)
    truth = random.choice(CLASSES, IMAGES, p=weights / weights.sum())
    predicted = truth.copy()
    predicted[np.flatnonzero(truth == 2)[: round(errors * IMAGES)]] = 0
    is_covered = random.random(IMAGES) < covered_share
    test = SequentialTest(int(is_covered.sum()), TARGET, risk_of_attempt(1))
    stops = cache(lambda right, wrong: test.passes(right, wrong) or test.is_hopeless(right, wrong))
    held = np.zeros(CLASSES)
    for _ in range(draws):
        order = random.permutation(IMAGES)
        places = np.flatnonzero(is_covered[order])[:LONGEST]
        answered, right, wrong = np.zeros(IMAGES, bool), 0, 0
        for row in order[places].tolist():
            answered[row] = True
            if predicted[row] == truth[row]:
                right += 1
            else:
                wrong += 1
            if stops(right, wrong):
                break
        if whole:
            answered[order[:SAMPLE_ROUND]] = True
        sample, drawn = order[:SAMPLE_ROUND], np.zeros(IMAGES)
        drawn[sample[counted(answered[sample], [len(sample)], IMAGES)]] = 1
        for index in range(CLASSES):
            guess = predicted == index
            evidence = Evidence(answered & (truth == index), answered, guess, guess.astype(float), drawn)
            counts = estimate_counts(evidence, np.zeros(IMAGES, int), 1)
            held[index] += counts.low[0] <= np.count_nonzero(truth == index) <= counts.high[0]
    return 100 * held.min() / draws


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    draws = parser.parse_args().draws
    cases = (0.025, 1), (0.05, 1), (0.025, 0.9)
    rows = []
    for errors, share in cases:
        held = [coverage(errors, share, draws, whole=whole) for whole in (False, True)]
        rows.append([f"{errors:.1%}", f"{share:.0%}", *held])
    table(["Wrong", "Audited", "After the audit", "With all 200 answered"], rows)
