"""`fewshot import PROJECT SOURCE [--folder FOLDER]`"""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from fewshot_gui.cli.terminal import print_left_out, progress_bars
from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange import import_labels
from fewshot_gui.exchange.formats import READERS
from fewshot_gui.project import Project

SUMMARY = (
    "Add labels from a table, class folders, XMP keywords, another tool's export or a colleague's project."
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument(
        "source", type=Path, metavar="SOURCE", help="a file or a folder of labels, or a project"
    )
    parser.add_argument("--folder", type=Path, help="create the project, on this folder of images")
    parser.add_argument("--multi-label", action="store_true", help="create it with several labels an image")
    parser.add_argument("--objects", action="store_true", help="create it for boxes, each with a class")
    parser.add_argument(
        "--on-conflict",
        choices=("keep", "replace"),
        help="for a person's answer that SOURCE contradicts (default: the later one stands)",
    )
    parser.add_argument("--path-column", metavar="C", help="the name or number of the column of images")
    parser.add_argument(
        "--label-column",
        action="append",
        metavar="C",
        help="the column of classes; repeat it for a tick column per class",
    )
    parser.add_argument("--format", metavar="F", help=f"{', '.join(READERS)} (default: as SOURCE looks)")
    parser.add_argument("--class-level", type=int, metavar="N", help="the folders N deep are the classes")


def run(arguments: Namespace) -> None:
    file, folder = arguments.project, arguments.folder
    with ExitStack() as on_failure:
        if folder and not file.exists():
            project = Project.create(
                file, folder, multi_label=arguments.multi_label, objects=arguments.objects
            )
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
            if arguments.objects and not project.pipeline.kind.has_boxes:
                raise FewshotError(
                    f"{file} already exists, and labels whole images. Convert it in the window."
                )
            imported = import_labels(
                project,
                arguments.source,
                on_conflict=arguments.on_conflict,
                path_column=arguments.path_column,
                label_column=arguments.label_column,
                class_level=arguments.class_level,
                format=arguments.format,
                report=report,
            )
        on_failure.pop_all()
    print_left_out("Not matched", imported.unmatched)
    print(f"Imported {arguments.source.name}: {imported}.")
