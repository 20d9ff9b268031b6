"""`fewshot train SET... --out FOLDER`"""

import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fewshot_gui.cli.bars import progress_bars
from fewshot_gui.cli.numbers import positive

SUMMARY = "Meta-train a method on a model's trunk, and write a model folder."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sets", type=Path, nargs="+", metavar="SET", help="a folder of class folders")
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="the model folder to write")
    parser.add_argument("--model", default="default", help="whose trunk to use; see fewshot models")
    parser.add_argument("--method", default="prototypical", help="see fewshot methods")
    parser.add_argument("--steps", type=positive, default=600, help="episodes (default: 600)")
    parser.add_argument("--overwrite", action="store_true", help="replace the method's head in FOLDER")


def run(arguments: Namespace) -> None:
    from safetensors.torch import save

    from fewshot_gui.backbones import check_destination, load_model, save_model
    from fewshot_gui.methods import method_card
    from fewshot_gui.training.datasets import read_dataset
    from fewshot_gui.training.meta_training import meta_train

    model = load_model(arguments.model)
    method = method_card(arguments.method).build(model.parts)
    check_destination(arguments.out, model, arguments.method, overwrite=arguments.overwrite)
    with progress_bars() as report:
        datasets = [read_dataset(model, folder, report) for folder in arguments.sets]
        meta_train(method, datasets, arguments.steps, report=report)

    # By their names alone, since a model folder may be passed on, and paths say too much about its maker.
    names = [each.name for each in datasets]
    options = {"--model": Path(model.name).name, "--method": arguments.method, "--steps": arguments.steps}
    words = [*names, *(str(word) for pair in options.items() for word in pair), "--out", arguments.out.name]
    command = shlex.join(["fewshot", "train", *words])
    saved = save_model(
        arguments.out, model, arguments.method, save(method.state_dict()), ", ".join(names), command
    )
    print(f"Wrote {saved.name}. Use it with --model, or under Model > Choose Model.", file=sys.stderr)
