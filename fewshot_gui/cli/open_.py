"""`fewshot [open] [FOLDER | PROJECT]`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fewshot_gui.errors import FewshotError

SUMMARY = "Open the window."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", type=Path, metavar="FOLDER|PROJECT", help="what to open in it")


def run(arguments: Namespace) -> int:
    if arguments.target and not arguments.target.exists():
        raise FewshotError(f"{arguments.target}: no such folder, project or command. See fewshot --help.")
    from fewshot_gui import ui

    return ui.run(arguments.target)
