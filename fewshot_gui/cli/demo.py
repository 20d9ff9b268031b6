"""`fewshot demo`"""

import tempfile
from argparse import Namespace
from pathlib import Path

from fewshot_gui.locations import data_folder

SUMMARY = "Open the window on sample images."


def run(arguments: Namespace) -> int:
    from fewshot_gui import ui
    from fewshot_gui.images.demo import draw_demo

    folder = data_folder() / "beetles"
    if not folder.exists():
        print("Drawing the sample images...")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:  # no half a demo after Ctrl+C
            draw_demo(drawn := Path(scratch, folder.name))
            drawn.rename(folder)
    return ui.run(folder)
