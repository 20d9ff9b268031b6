"""Whether what the default head learns carries over: each training domain, under a head that never saw it.

python benchmarks/held_out_domains.py [--steps 150]
"""

import argparse
from statistics import fmean

from baseline import DATA, table, with_mean

from fewshot_gui.backbones import load_model
from fewshot_gui.methods import load_method, method_card
from fewshot_gui.methods.contract import Method
from fewshot_gui.training.datasets import Dataset, read_dataset
from fewshot_gui.training.evaluation import classifier_on, evaluate
from fewshot_gui.training.loop import Run
from fewshot_gui.training.meta_training import meta_train

SHOTS = 1, 5, 16


def figures(method: Method, datasets: list[Dataset]) -> list[float]:
    classifiers = [(classifier_on(method, each.embeddings), each) for each in datasets]
    return [
        fmean(each.accuracy for pair in classifiers for each in evaluate(*pair, k, draws=10)) for k in SHOTS
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=150)
    steps, model, rows = parser.parse_args().steps, load_model("default"), []
    domains: dict[str, list[Dataset]] = {}
    for folder in sorted((DATA / "train").glob("*/")):
        domain = "grocery" if folder.name.startswith("grocery") else folder.name
        domains.setdefault(domain, []).append(read_dataset(model, folder))
    for name, held in domains.items():
        method = method_card("prototypical").build(model.parts)
        meta_train(
            method, [each for other in domains if other != name for each in domains[other]], [], Run(steps)
        )
        rows.append([name, *figures(method, held), *figures(load_method(model), held)])
    table(["Domain", *(f"{head}, {k}" for head in ("Left out", "Shipped") for k in SHOTS)], with_mean(rows))


if __name__ == "__main__":
    main()
