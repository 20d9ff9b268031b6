"""`fewshot train SET... --out FOLDER`"""

import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tqdm import tqdm

from fewshot_gui.cli.terminal import positive, progress_bars, share
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import digest, scan
from fewshot_gui.locations import cache_folder

SUMMARY = "Meta-train a method, a trunk or both, and write a model folder."

_DEFAULT_METHOD = "prototypical"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sets",
        type=Path,
        nargs="+",
        metavar="SET",
        help="a folder of class folders; to distil, any folder of images",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="the model folder to write")
    parser.add_argument("--model", default="default", help="whose trunk to use, or conv4 for a new one")
    parser.add_argument(
        "--method", default=_DEFAULT_METHOD, help="see fewshot methods; also presence or words"
    )
    parser.add_argument(
        "--end-to-end", action="store_true", help="train a timm trunk too, as conv4 always is"
    )
    parser.add_argument(
        "--distil",
        action="store_true",
        help="train the trunk alone, without labels, from three teachers (downloads of 2 GB)",
    )
    parser.add_argument("--size", type=positive, help="of the input, in px (default for conv4: 64)")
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
    from fewshot_gui.backbones import check_destination, save_model
    from fewshot_gui.backbones.card import CONV4, PIXELS
    from fewshot_gui.methods import method_card
    from fewshot_gui.methods.weights import PRESENCE, WORDS
    from fewshot_gui.training import making
    from fewshot_gui.training.distillation import distil
    from fewshot_gui.training.loop import Run

    method = "" if arguments.distil else arguments.method
    is_end_to_end = arguments.end_to_end or arguments.model == CONV4
    is_method = method not in ("", PRESENCE, WORDS)
    if arguments.distil and (is_end_to_end or arguments.method != _DEFAULT_METHOD):
        raise FewshotError("--distil trains no head, so it takes no --method, --end-to-end or conv4.")
    if is_method:
        method_card(method)
    elif is_end_to_end:
        raise FewshotError(
            f"The {method} head is trained on a frozen trunk, so not end to end or with conv4."
        )
    model = making.starting_model(arguments.model, method, arguments.size)
    new_trunk = arguments.distil or (is_end_to_end and model.card.trunk != PIXELS)
    check_destination(arguments.out, model, method, new_trunk=new_trunk, overwrite=arguments.overwrite)

    command = _command(arguments)
    checkpoint = _checkpoint(arguments, command + model.embedding_key)
    with progress_bars() as report:
        training = Run(arguments.steps, report=report, tell=_tell, checkpoint=checkpoint)
        if arguments.distil:
            trained = distil(model, arguments.sets, training)
        elif is_end_to_end:
            trained = making.end_to_end(model, method, arguments.sets, arguments.hold_out, training)
        elif is_method:
            trained = making.on_frozen_trunk(model, method, arguments.sets, arguments.hold_out, training)
        else:
            trained = making.beside_a_method(model, method, arguments.sets, arguments.hold_out, training)
    command += f" --out {shlex.quote(arguments.out.name)}"
    saved = save_model(arguments.out, trained, ", ".join(_names(arguments)), command, as_default=is_method)
    checkpoint.unlink(missing_ok=True)
    _tell(f"Wrote {saved.name}. Use it with --model, or under File > Preferences.")


def _tell(line: str) -> None:
    tqdm.write(line, file=sys.stderr)


def _names(arguments: Namespace) -> list[str]:
    """Return the sets' names. Their paths would tell too much to whoever gets the model folder."""
    return [folder.resolve().name for folder in arguments.sets]


def _command(arguments: Namespace) -> str:
    """Return the command as the card records it, less `--out`."""
    words = [*_names(arguments), "--model", Path(arguments.model).name]
    words += ["--distil"] if arguments.distil else ["--method", arguments.method]
    if arguments.end_to_end:
        words.append("--end-to-end")
    if arguments.size:
        words += ["--size", str(arguments.size)]
    words += ["--steps", str(arguments.steps)]
    if not arguments.distil:
        words += ["--hold-out", f"{arguments.hold_out:g}"]
    return shlex.join(["fewshot", "train", *words])


def _checkpoint(arguments: Namespace, identity: str) -> Path:
    """Return the checkpoint's path, which depends on the training and its files, but not on `--out`."""
    listings = [(folder.resolve(), scan(folder).paths) for folder in arguments.sets]
    key = digest(ascii([identity, listings]).encode())
    return cache_folder() / "tables" / f"training-{key.hex()}" / "checkpoint.safetensors"
