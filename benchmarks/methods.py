"""Every method's shipped head on the evaluation sets, and what several prototypes a class are worth.

python benchmarks/methods.py
"""

import time
from collections import defaultdict
from statistics import fmean

import torch
from accuracy import SHOTS, mean, with_gain
from baseline import eval_folders, table
from torch import Tensor

from fewshot_gui.backbones import load_model
from fewshot_gui.methods import METHODS, load_method
from fewshot_gui.methods.contract import Scores
from fewshot_gui.training.datasets import Dataset, read_dataset
from fewshot_gui.training.evaluation import Classify, Outcome, classifier_on, evaluate

DRAWS = 10
PROTOTYPES = "prototypical-euclidean", "imp", "pcn", "prototypical"
LONG_TAILED = "skin_isic"


def merged(dataset: Dataset) -> Dataset:
    """Two classes, each of every other one of the set's own."""
    return Dataset(dataset.name, dataset.embeddings, dataset.labels % 2)


def timed(classify: Classify, seconds: list[float]) -> Classify:
    def run(examples: Tensor, labels: Tensor) -> Scores:
        start = time.process_time()
        scores = classify(examples, labels)
        seconds.append(time.process_time() - start)
        return scores

    return run


def main() -> None:
    torch.set_num_threads(1)
    model = load_model("default")
    datasets = [read_dataset(model, folder, crops=True) for folder in eval_folders()]
    found: dict[tuple[str, object], dict[str, list[Outcome]]] = defaultdict(dict)
    rows = []
    for name in METHODS:
        method, seconds = load_method(model, name), []
        for dataset in datasets:
            classify = classifier_on(method, dataset.embeddings, dataset.crops)
            for shots in SHOTS:
                watched = timed(classify, seconds) if shots == SHOTS[-1] else classify
                found[name, shots][dataset.name] = evaluate(watched, dataset, shots, DRAWS)
            if name in PROTOTYPES:
                found[name, "merged"][dataset.name] = evaluate(classify, merged(dataset), 32, DRAWS)
        accuracies = [mean(found[name, shots].values()) for shots in SHOTS]
        error = mean(found[name, 5].values(), "calibration_error")
        rows.append([f"`{name}`", *accuracies, error, round(1000 * fmean(seconds))])
    table(["Method", *map(str, SHOTS), "Calibration error at 5", "ms at 16"], rows)

    rows = []
    for name in PROTOTYPES:
        gain = with_gain(found[name, "merged"].values(), found[PROTOTYPES[0], "merged"].values())
        rows.append([f"`{name}`", gain, *(mean([found[name, k][LONG_TAILED]], "recall") for k in SHOTS[1:])])
    table(["Method", "Merged classes", f"{LONG_TAILED}, mean recall at 5", "At 16"], rows)


if __name__ == "__main__":
    main()
