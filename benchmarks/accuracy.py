"""Accuracy beside the baseline and easyfsl's transductive methods, on the same draws of examples.

python benchmarks/accuracy.py [--models default fast best] [--draws 10]
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

import numpy as np
import torch
from baseline import baseline_on, eval_sets, table
from easyfsl import methods as easyfsl
from torch import Tensor

from fewshot_gui.backbones import load_model
from fewshot_gui.methods import load_method
from fewshot_gui.methods.contract import Scores
from fewshot_gui.training.datasets import read_dataset
from fewshot_gui.training.evaluation import (
    Classify,
    Outcome,
    classifier_on,
    evaluate,
    interval,
    rest,
    with_corrected_confidence,
)

SHOTS = 1, 5, 16
RIVALS = {"LaplacianShot": easyfsl.LaplacianShot, "TIM": easyfsl.TIM}

Outcomes = dict[tuple[str, int], dict[str, list[Outcome]]]
"""By contender and shots, then by set, one for each draw."""


def rival_on(kind: type[easyfsl.FewShotClassifier], features: Tensor) -> Classify:
    """With its default settings, on features that are centred on the folder and of unit length."""
    features = torch.nn.functional.normalize(features - features.mean(0), dim=1)

    def classify(examples: Tensor, labels: Tensor) -> Scores:
        rival, queries = kind(), rest(features, examples)
        rival.process_support_set(features[examples], labels)
        logits = torch.zeros(len(features), int(labels.max()) + 1)
        logits[queries] = rival(features[queries]).detach()
        return Scores(logits, -logits.amax(1))

    return classify


def measure(models: list[str], draws: int, rivals: bool) -> Outcomes:
    outcomes: Outcomes = defaultdict(dict)
    for folder, features in eval_sets():
        contenders = {"baseline": baseline_on(features)}
        contenders |= {name: rival_on(kind, features) for name, kind in RIVALS.items() if rivals}
        for model in map(load_model, models):
            dataset = read_dataset(model, folder, crops=load_method(model).uses_crops)
            for method in ("prototypical", "matching") if model.name == models[0] else [model.default_method]:
                name = model.name if method == model.default_method else f"{model.name}, {method}"
                classify = classifier_on(load_method(model, method), dataset.embeddings, dataset.crops)
                contenders[name] = with_corrected_confidence(classify)
        for name, classify in contenders.items():
            for shots in SHOTS:
                outcomes[name, shots][folder.name] = evaluate(classify, dataset, shots, draws)
    return outcomes


def mean(by_set: Iterable[list[Outcome]], field: str = "accuracy") -> float:
    return fmean(getattr(each, field) for draws in by_set for each in draws)


def with_gain(ours: Iterable[list[Outcome]], theirs: Iterable[list[Outcome]]) -> str:
    """The mean, and the gain with its paired interval over draws."""
    mine, base = (
        np.mean([[each.accuracy for each in draws] for draws in side], 0) for side in (ours, theirs)
    )
    return f"{mine.mean():.1f} ({(mine - base).mean():+.1f} ± {interval((mine - base).tolist()):.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", nargs="+", default=["default", "fast", "best"])
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--no-rivals", action="store_true", help="leave out easyfsl")
    arguments = parser.parse_args()
    found, first = measure(arguments.models, arguments.draws, not arguments.no_rivals), arguments.models[0]

    rows = []
    for name in dict.fromkeys(name for name, _ in found):
        pairs = [(found[name, k].values(), found["baseline", k].values()) for k in SHOTS]
        cells = [f"{mean(ours):.1f}" if name == "baseline" else with_gain(ours, base) for ours, base in pairs]
        recalls = " / ".join(f"{mean(ours, 'recall'):.1f}" for ours, _ in pairs)
        error = "" if name in RIVALS else f"{mean(found[name, 5].values(), 'calibration_error'):.1f}"
        rows.append([name, *cells, recalls, error])
    table(["Examples a class", *map(str, SHOTS), "Mean recall", "Calibration error at 5"], rows)

    rows = []
    for name in found[first, 1]:
        pairs = [([found[first, k][name]], [found["baseline", k][name]]) for k in SHOTS]
        recalls = " / ".join(f"{mean(ours, 'recall'):.1f}" for ours, _ in pairs)
        error = f"{mean([found[first, 5][name]], 'calibration_error'):.1f}"
        rows.append([name, *(with_gain(*pair) for pair in pairs), recalls, error])
    table([first, *map(str, SHOTS), "Mean recall", "Calibration error at 5"], rows)


if __name__ == "__main__":
    main()
