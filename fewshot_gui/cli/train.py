"""`fewshot train SET... --out FOLDER`"""

import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tqdm import tqdm

from fewshot_gui.cli.bars import progress_bars
from fewshot_gui.cli.numbers import positive, share
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import digest, scan
from fewshot_gui.locations import cache_folder

SUMMARY = "Meta-train a method, alone or together with its trunk, and write a model folder."

_CONV4_SIZE = 64


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sets", type=Path, nargs="+", metavar="SET", help="a folder of class folders")
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="the model folder to write")
    parser.add_argument("--model", default="default", help="whose trunk to use, or conv4 for a new one")
    parser.add_argument(
        "--method", default="prototypical", help="see fewshot methods; also presence or words"
    )
    parser.add_argument(
        "--end-to-end", action="store_true", help="train a timm trunk too, as conv4 always is"
    )
    parser.add_argument(
        "--size", type=positive, help=f"of the input, in px (default for conv4: {_CONV4_SIZE})"
    )
    parser.add_argument("--steps", type=positive, default=600, help="episodes (default: 600)")
    parser.add_argument(
        "--hold-out",
        type=share,
        default=0.2,
        metavar="SHARE",
        help="of classes, to validate on (default: 0.2)",
    )
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="replace the method's head in FOLDER, and end to end its trunk",
    )
    parser.epilog = "After an interruption, the same command goes on from where it stopped."


def run(arguments: Namespace) -> None:
    from fewshot_gui.backbones import check_destination, load_model, save_model
    from fewshot_gui.backbones.card import CONV4, PIXELS
    from fewshot_gui.methods import method_card
    from fewshot_gui.methods.weights import PRESENCE, WORDS
    from fewshot_gui.training import making
    from fewshot_gui.training.episodic import Recipe
    from fewshot_gui.training.loop import Run

    method, together = arguments.method, arguments.end_to_end or arguments.model == CONV4
    if not (beside := method in (PRESENCE, WORDS)):
        method_card(method)
    elif together:
        raise FewshotError(
            f"The {method} head is trained on a frozen trunk, so not end to end or with conv4."
        )
    if arguments.model == CONV4:
        model = making.conv4_for(method, arguments.size or _CONV4_SIZE)
    else:
        model = load_model(arguments.model)
        if arguments.size:
            model = model.resized(arguments.size)
    new_trunk = together and model.card.trunk != PIXELS
    check_destination(arguments.out, model, method, new_trunk=new_trunk, overwrite=arguments.overwrite)

    command = _command(arguments)
    checkpoint = _checkpoint(arguments, command + model.embedding_key)
    train = making.end_to_end if together else making.beside_a_method if beside else making.on_frozen_trunk
    recipe = Recipe(shots=(1, 2, 5), queries=3, rate=3e-3) if together else Recipe()
    with progress_bars() as report:
        progress = Run(arguments.steps, report=report, tell=_tell, checkpoint=checkpoint)
        trained = train(model, method, arguments.sets, arguments.hold_out, recipe, progress)
    command += f" --out {shlex.quote(arguments.out.name)}"
    saved = save_model(arguments.out, trained, ", ".join(_names(arguments)), command, as_default=not beside)
    checkpoint.unlink(missing_ok=True)
    _tell(f"Wrote {saved.name}. Use it with --model, or under Model > Choose Model.")


def _tell(line: str) -> None:
    tqdm.write(line, file=sys.stderr)


def _names(arguments: Namespace) -> list[str]:
    """Return the sets' names. Their paths would tell too much to whoever gets the model folder."""
    return [each.resolve().name for each in arguments.sets]


def _command(arguments: Namespace) -> str:
    words = [*_names(arguments), "--model", Path(arguments.model).name, "--method", arguments.method]
    words += ["--end-to-end"] * arguments.end_to_end + ["--size", arguments.size] * bool(arguments.size)
    words += ["--steps", arguments.steps, "--hold-out", f"{arguments.hold_out:g}"]
    return shlex.join(["fewshot", "train", *map(str, words)])


def _checkpoint(arguments: Namespace, identity: str) -> Path:
    """Return the checkpoint's path, which depends on the training and its files, but not on `--out`."""
    listings = [(each.resolve(), scan(each).paths) for each in arguments.sets]
    key = digest(ascii([identity, listings]).encode())
    return cache_folder() / "tables" / f"training-{key.hex()}" / "checkpoint.safetensors"
