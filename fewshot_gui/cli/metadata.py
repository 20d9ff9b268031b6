"""`fewshot metadata PROJECT [TABLE] [--features COLUMN ...]`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fewshot_gui.cli.terminal import print_left_out, progress_bars
from fewshot_gui.exchange import import_metadata
from fewshot_gui.project import Project

SUMMARY = "Add a table of facts about the images, such as station or depth, or list a project's columns."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument(
        "table",
        type=Path,
        nargs="?",
        metavar="TABLE",
        help="CSV, TSV or Excel, or EcoTaxa's table, folder or zip",
    )
    parser.add_argument(
        "--key-column",
        action="append",
        metavar="C",
        help="the column of images, subfolders or samples; repeat it for several, such as plate and well",
    )
    parser.add_argument("--remove", nargs="+", metavar="C", help="remove these imported columns")
    parser.add_argument(
        "--features",
        nargs="*",
        metavar="C",
        help="classify by these numeric columns too, such as 'image size'; give none to stop",
    )


def run(arguments: Namespace) -> None:
    with Project.open(arguments.project) as project:
        table = arguments.table
        if table:
            with progress_bars() as report:
                imported = import_metadata(project, table, key_column=arguments.key_column, report=report)
            print_left_out("Not matched", imported.unmatched)
            print(f"Imported {table.name}: {imported}.")
        if arguments.remove:
            project.remove_metadata(arguments.remove)
        if arguments.features is not None:
            with progress_bars() as report:
                project.use_features(arguments.features, report)
        if not table:
            for name in project.pipeline.metadata.names():
                print(f"{name}\t(feature)" if name in project.features else name)
