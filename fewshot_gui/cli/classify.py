"""`fewshot classify FOLDER --support DIR --out FILE.csv`"""

import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from fewshot_gui.cli.bars import progress_bars
from fewshot_gui.cli.left_out import print_left_out
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import class_folders
from fewshot_gui.project import SUFFIX, Project, workspace_of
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
        with progress_bars() as report:
            adapted = project.adapt(report) if arguments.adapt else None
            project.embed(report)
        if adapted:
            print(adapted, file=sys.stderr)
        export(project, arguments.out, format="csv", overwrite=arguments.overwrite)

        snapshot = workspace.snapshot()
        print_left_out("Skipped", snapshot.unused_files())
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
    project.label_many(class_folders(support.absolute()), on_unreadable=skipped.append)
    empty = [each.name for each in workspace_of(project).bins if not each.examples]
    if empty:
        cause = f" ({skipped[0]})" if skipped else ": its images are also in another class"
        raise FewshotError(f"{support / empty[0]} has no usable example{cause}.")
    for problem in skipped:
        print(f"Skipped: {problem}", file=sys.stderr)
