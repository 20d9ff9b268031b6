"""`fewshot import PROJECT SOURCE [--folder FOLDER]`"""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from fewshot_gui.cli.bars import progress_bars
from fewshot_gui.cli.left_out import print_left_out
from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange import import_labels
from fewshot_gui.project import Project

SUMMARY = "Add labels from class folders, CSV, JSON Lines, FiftyOne or Label Studio."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument("source", type=Path, metavar="SOURCE", help="a file or a folder of labels")
    parser.add_argument("--folder", type=Path, help="create the project, on this folder of images")
    parser.add_argument("--multi-label", action="store_true", help="create it with several labels an image")


def run(arguments: Namespace) -> None:
    file, folder = arguments.project, arguments.folder
    with ExitStack() as on_failure:
        if folder and not file.exists():
            project = Project.create(file, folder, multi_label=arguments.multi_label)
            on_failure.callback(file.unlink)
        else:
            project = Project.open(file)
        with project, progress_bars() as report:
            if folder and folder.resolve() != project.folder:
                raise FewshotError(f"{file} already exists, for {project.folder}. Choose another name.")
            if arguments.multi_label and not project.multi_label:
                raise FewshotError(
                    f"{file} already exists, with one label an image. Convert it in the window."
                )
            imported = import_labels(project, arguments.source, report=report)
        on_failure.pop_all()
    print_left_out("Not matched", imported.unmatched)
    print(f"Imported {arguments.source.name}: {imported}.")
