"""Writes format-3.fewshot. Run it as `make.py`, but with the release at commit 7f2082c."""

import shutil
import sys
from pathlib import Path

from photos import write_photos

from fewshot_gui import Project

if __name__ == "__main__":
    file = Path(sys.argv[1], "format-3.fewshot")
    with Project.create(file, write_photos(file.with_name("photos")), model="pixels") as project:
        project.embed()
        project.label_many({"up": ["0.pgm", "2.pgm"], "Löwe, 猫": ["1.pgm", "3.pgm"]})
        project.label("4.pgm", "up", box=(0, 0, 0.5, 0.5))
        project.reject("5.pgm", "up")
        project.describe("up", "bright above")
        project.merge_classes("Löwe, 猫", "up")
        project.undo()
    shutil.copy(file, Path(__file__).parent)
