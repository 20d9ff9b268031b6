"""`fewshot classify FOLDER --support DIR --out FILE.csv`"""

import math
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from fewshot_gui.cli.bars import progress_bars
from fewshot_gui.cli.left_out import print_left_out
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import class_folders, is_image_name
from fewshot_gui.project import SUFFIX, Project, workspace_of
from fewshot_gui.project.adapting import Adapting
from fewshot_gui.project.snapshot import Status

SUMMARY = "Sort a folder by examples, and write the result as CSV."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the images, subfolders included")
    parser.add_argument(
        "--support",
        type=Path,
        required=True,
        metavar="DIR|PROJECT",
        help="a folder with one subfolder of examples per class, or a project file",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.csv")
    parser.add_argument("--model", help="see fewshot models; also a timm name, or a model folder")
    parser.add_argument("--method", help="see fewshot methods")
    parser.add_argument("--adapt", action="store_true", help="first tune the model to FOLDER, if that helps")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE.csv if it exists")


def run(arguments: Namespace) -> None:
    from fewshot_gui.exchange import export

    _check_destination(arguments.out, overwrite=arguments.overwrite)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Project.create(Path(scratch, f"classify{SUFFIX}"), arguments.folder) as project,
    ):
        workspace = workspace_of(project)
        if not workspace.listing.paths:
            raise FewshotError(f"{arguments.folder} holds no images.")
        _add_support(project, arguments.support)
        project.use(arguments.model, arguments.method)
        if arguments.adapt:
            forecast = Adapting(workspace).forecast()
            minutes = (forecast.trial_seconds + forecast.final_seconds) / 60
            print(f"Adapting will take about {math.ceil(minutes)} min.", file=sys.stderr)
        with progress_bars() as report:
            adapted = project.adapt(report) if arguments.adapt else None
            project.embed(report)
        if adapted:
            print(adapted, file=sys.stderr)
        snapshot = workspace.snapshot()
        print_left_out("Skipped", snapshot.unused_files())
        if len(snapshot.unreadable) == len(snapshot.listing.paths):
            raise FewshotError(f"No image in {arguments.folder} could be read.")
        export(project, arguments.out, format="csv", overwrite=arguments.overwrite)
        counts = sorted(Counter(snapshot.verdicts.status.tolist()).items())
        summary = ", ".join(f"{count:,} {Status(status).name.lower()}" for status, count in counts)
        print(f"Wrote {arguments.out}: {summary}.", file=sys.stderr)


def _check_destination(out: Path, *, overwrite: bool) -> None:
    """Before the reading, which may take an hour."""
    if out.is_dir() or not out.parent.is_dir():
        raise FewshotError(f"Cannot write {out}. Name a file in a folder that exists.")
    if out.exists() and not overwrite:
        raise FewshotError(f"{out} already exists. Choose another name, or add --overwrite.")


def _add_support(project: Project, support: Path) -> None:
    if support.is_file():
        project.add_examples_from(support)
        return
    skipped: list[str] = []
    classes = class_folders(support.absolute())
    project.label_many(classes, on_unreadable=skipped.append)
    empty = [each.name for each in workspace_of(project).bins if not each.examples]
    if empty:
        raise FewshotError(f"{support / empty[0]} has no usable example ({skipped[0]}).")
    for each in sorted(support.iterdir()):
        if is_image_name(each.name):
            skipped.append(f"{each}: not in a class's folder")
        elif each.is_dir() and each.name not in classes and each.name[0].isalnum():
            skipped.append(f"{each}: holds no images")
    for problem in skipped:
        print(f"Skipped: {problem}", file=sys.stderr)
