"""`fewshot export PROJECT --format F --out PATH`"""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any

from fewshot_gui.cli.terminal import print_left_out, progress_bars
from fewshot_gui.exchange import FORMATS, export
from fewshot_gui.exchange.formats import OPTIONS
from fewshot_gui.exchange.options import Option
from fewshot_gui.items.exported import INCLUDES, LEVELS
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
        help="each adds to the one before (default: all for tables, accepted for training sets)",
    )
    parser.add_argument("--min-confidence", type=float, metavar="P", help="include predictions from P up")
    parser.add_argument("--level", choices=LEVELS, help="group writes each class as the group that it is in")
    parser.add_argument("--links", action="store_true", help="link to the images instead of copying them")
    parser.add_argument(
        "--val-fraction",
        type=float,
        metavar="F",
        help="hold out this share of each class's confirmed images (default: 0.2 for yolo, else none)",
    )
    parser.add_argument("--keep-subfolders", action="store_true", help="split by whole subfolders")
    group = parser.add_argument_group("options of some formats")
    for option in OPTIONS.values():
        group.add_argument(option.flag, help=_help(option), **_parsing(option))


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
            level=arguments.level,
            embed=True,
            report=report,
            **{name: getattr(arguments, name) for name in OPTIONS},
        )
    print_left_out("Left out", exported.left_out)
    print(f"{exported}.", file=sys.stderr)


def _help(option: Option) -> str:
    formats = [name for name, spec in FORMATS.items() if option in spec.options]
    default = "" if option.default is None else f" (default: {option.default})"
    return f"{', '.join(formats)}: {option.help}{default}".replace("%", "%%")


def _parsing(option: Option) -> dict[str, Any]:
    if option.kind is bool:
        return {"action": BooleanOptionalAction}
    placeholder = "FILE" if option.kind is Path else option.unit.upper() or None
    return {"type": option.kind, "choices": option.choices, "metavar": placeholder}
