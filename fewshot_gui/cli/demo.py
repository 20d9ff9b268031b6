"""`fewshot demo [--objects]`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fewshot_gui.locations import demo_folder

SUMMARY = "Open the window on sample images."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--objects", action="store_true", help="trays of many beetles, to box and count")


def run(arguments: Namespace) -> int:
    from fewshot_gui import ui

    return ui.run(trays_project() if arguments.objects else demo_folder())


def trays_project() -> Path:
    """Return the project of objects on the demo's trays, which the first call makes."""
    from fewshot_gui.images.demo import draw_trays, place
    from fewshot_gui.project import SUFFIX, Project

    folder = demo_folder().with_name("trays")
    place(folder, draw_trays)
    file = folder / f"labels{SUFFIX}"
    if not file.exists():
        Project.create(file, folder, objects=True).close()
    return file
