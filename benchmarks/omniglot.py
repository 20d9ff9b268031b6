"""Each method trained end to end on Omniglot with a Conv-4, beside its published accuracy.

python benchmarks/omniglot.py [METHOD ... | lake] [--full] [--steps N] [--save FOLDER]
"""

import argparse
import sys
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import fmean

import omniglot_data as data
import torch
from baseline import table
from torch import nn

from fewshot_gui.backbones import load_model, save_model
from fewshot_gui.backbones.torch_trunk import build_trunk
from fewshot_gui.locations import cache_folder
from fewshot_gui.methods import METHODS, Inputs, method_card
from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import Head
from fewshot_gui.training.episodic import Encoder, EpisodeRecipe, Pool, accuracies, draws
from fewshot_gui.training.evaluation import interval
from fewshot_gui.training.loop import Run
from fewshot_gui.training.making import conv4_for, finish, train_together

PUBLISHED = {
    "nearest-neighbour": "41.7 / 26.7",
    "siamese": "96.7 / 88.0",
    "matching": "98.1 / 93.8",
    "prototypical": "98.8 / 96.0",
    "relation": "99.6 / 97.6",
    "maml": "98.7 / 95.8",
    "fomaml": "98.3 / 89.4",
    "reptile": "95.4 / 88.1",
    "meta-sgd": "99.5 / 95.9",
    "meta-curvature": "99.8 / 97.9",
}
UNTRAINED = {"nearest-neighbour": "pixels", "linear-probe": "omniglot-proto", "fine-tune": "omniglot-proto"}
"""The methods with no meta-training, and the model that each is tested on."""

RECIPE = EpisodeRecipe(ways=20, shots=(1,), queries=2, rate=3e-3)
WIDE = "prototypical", "matching", "lake"  # train at 60 ways
STEPS = {"prototypical": 3000, "matching": 1200, "lake": 1000, "fomaml": 3000}
RATES = {"fomaml": 1e-3}
FULL_STEPS = 60_000
TEST_EPISODES = 400
CREDIT = "Omniglot (Lake, Salakhutdinov and Tenenbaum; MIT), the Vinyals training split"


def recipe_for(name: str, arguments: argparse.Namespace) -> tuple[EpisodeRecipe, Run]:
    recipe = replace(RECIPE, ways=60 if name in WIDE else RECIPE.ways, rate=RATES.get(name, RECIPE.rate))
    short = STEPS.get(name) or (800 if method_card(name).whole else 400)
    steps = arguments.steps or (FULL_STEPS if arguments.full else short)
    if arguments.full:
        recipe = replace(recipe, queries=5, rate=1e-3)
    checkpoint = cache_folder() / "omniglot" / f"{name} {recipe} {steps}.safetensors"
    return recipe, Run(steps, tell=lambda line: print(name, line, file=sys.stderr), checkpoint=checkpoint)


def test(head: Head, encoder: nn.Module) -> list[str]:
    """At 5 and 20 ways, with one example and five queries of each class."""
    pool = data.vinyals("test")
    points = Pool(torch.cat([encoder(each) for each in pool.inputs.split(100)]), pool.classes)
    episodes = (islice(draws([points], EpisodeRecipe(ways, (1,)), seed=2), TEST_EPISODES) for ways in (5, 20))
    found = [list(accuracies(head, nn.Identity(), each)) for each in episodes]
    return [f"{fmean(each):.1f} ± {interval(each):.1f}" for each in found]


def measure(name: str, arguments: argparse.Namespace) -> list[object]:
    if name in UNTRAINED:
        model = load_model(UNTRAINED[name])
        head = method_card(name).build(model.parts, Inputs.TRUNK).eval()
        return [name, *test(head, Encoder(build_trunk(model))), PUBLISHED.get(name, ""), "", "", ""]

    model, (recipe, run) = conv4_for(name, data.SIZE), recipe_for(name, arguments)
    training, validation, start = [data.vinyals("train")], [data.vinyals("val")], time.process_time()
    head, trunk = train_together(model, name, training, validation, recipe, run)
    minutes = (time.process_time() - start) / 60
    if arguments.save:
        summary = f"A Conv-4 at {data.SIZE} px for handwriting, trained as a {name} network: no download"
        model = replace(model, card=replace(model.card, licence="MIT"))
        command = f"python benchmarks/omniglot.py {name} --steps {run.steps} --save {arguments.save.name}"
        trained = replace(finish(model, name, head, trunk, validation, run), summary=summary)
        save_model(arguments.save, trained, CREDIT, command)
    curve = " ".join(f"{each:.0f}" for each in run.accuracies)
    return [name, *test(head, Encoder(trunk)), PUBLISHED.get(name, ""), f"{run.steps:,}", minutes, curve]


def lake(arguments: argparse.Namespace) -> None:
    model, start = conv4_for("prototypical", data.SIZE), time.process_time()
    head, trunk = train_together(
        model, "prototypical", [data.background()], [], *recipe_for("lake", arguments)
    )
    errors, encoder = [], Encoder(trunk)
    for examples, queries in data.runs():
        answers = torch.arange(len(examples))
        gaps = head.learn(Support(encoder(examples), answers, len(answers)))(encoder(queries))
        errors.append(100 * float((gaps.argmin(1) != answers).float().mean()))
    minutes = (time.process_time() - start) / 60
    print(
        f"Lake's {len(errors)} runs: {fmean(errors):.1f} ± {interval(errors):.1f}% wrong, {minutes:.1f} min"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "methods",
        nargs="*",
        default=[*(name for name in METHODS if name != "prototypical-euclidean"), "lake"],
    )
    parser.add_argument("--full", action="store_true", help=f"train for {FULL_STEPS:,} episodes")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="write the one method's model there")
    arguments, rows = parser.parse_args(), []
    torch.set_num_threads(1)
    for name in arguments.methods:
        if name == "lake":
            lake(arguments)
        else:
            rows.append(measure(name, arguments))
            print(*rows[-1], sep=" | ", file=sys.stderr)
    table(
        ["Method", "5-way", "20-way", "Published", "Episodes", "CPU minutes", "Validation, by fifths"], rows
    )


if __name__ == "__main__":
    main()
