"""`fewshot demo`"""

from argparse import Namespace

from fewshot_gui.locations import demo_folder

SUMMARY = "Open the window on sample images."


def run(arguments: Namespace) -> int:
    from fewshot_gui import ui

    return ui.run(demo_folder())
