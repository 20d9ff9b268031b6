"""`fewshot export PROJECT --format F --out PATH`"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fewshot_gui.cli.bars import progress_bars
from fewshot_gui.cli.left_out import print_left_out
from fewshot_gui.exchange import FORMATS, export
from fewshot_gui.exchange.selection import INCLUDES
from fewshot_gui.project import Project

SUMMARY = "Write a project's labels for another tool."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument(
        "--format", metavar="F", help=f"{', '.join(FORMATS)} (default: what PATH's suffix names, else csv)"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="PATH", help="a file or a folder")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier export")
    parser.add_argument(
        "--include",
        choices=INCLUDES,
        help="each adds to the one before (default: all for tables and label-studio, else accepted)",
    )
    parser.add_argument("--min-confidence", type=float, metavar="P", help="include predictions from P up")
    parser.add_argument("--links", action="store_true", help="link to the images instead of copying them")
    parser.add_argument(
        "--val-fraction", type=float, default=0.0, metavar="F", help="hold out this share of each class"
    )
    parser.add_argument("--keep-subfolders", action="store_true", help="split by whole subfolders")


def run(arguments: Namespace) -> None:
    with Project.open(arguments.project) as project, progress_bars() as report:
        exported = export(
            project,
            arguments.out,
            arguments.format,
            overwrite=arguments.overwrite,
            include=arguments.include,
            min_confidence=arguments.min_confidence,
            links=arguments.links,
            val_fraction=arguments.val_fraction,
            keep_subfolders=arguments.keep_subfolders,
            embed=True,
            report=report,
        )
    print_left_out("Left out", exported.left_out)
    print(f"{exported}.", file=sys.stderr)
