"""`fewshot classify FOLDER --support DIR --out FILE.csv`"""

import math
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections import Counter
from functools import partial
from pathlib import Path

from fewshot_gui.cli.terminal import print_left_out, progress_bars
from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange import export
from fewshot_gui.exchange.exporting import format_for
from fewshot_gui.exchange.importing import examples_in
from fewshot_gui.filesystem import require_closed
from fewshot_gui.images import LeftOut, scan
from fewshot_gui.items import Status
from fewshot_gui.project import SUFFIX, Project
from fewshot_gui.project.edits.adapting import AdaptationRun
from fewshot_gui.project.snapshot import take_snapshot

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
    parser.add_argument("--class-level", type=int, metavar="N", help="DIR's folders N deep are the classes")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.csv")
    parser.add_argument("--model", help="see fewshot models; also a timm name, or a model folder")
    parser.add_argument("--method", help="see fewshot methods")
    parser.add_argument(
        "--channels", type=int, nargs="+", metavar="N", help="show up to three, counted from 1"
    )
    parser.add_argument(
        "--intensity",
        type=number_or_folder,
        nargs="+",
        metavar="VALUE",
        help="LOW HIGH, the values that become black and white in every image; or folder, to measure them",
    )
    parser.add_argument(
        "--camera-traps", action="store_true", help="FOLDER is from fixed cameras, one to a subfolder"
    )
    parser.add_argument("--adapt", action="store_true", help="first tune the model to FOLDER, if that helps")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE.csv if it exists")


def run(arguments: Namespace) -> None:
    check_destination(arguments.out, None, overwrite=arguments.overwrite)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Project.create(
            Path(scratch, f"classify{SUFFIX}"), arguments.folder, camera_traps=arguments.camera_traps
        ) as project,
    ):
        pipeline = project.pipeline
        if not pipeline.images.items.paths:
            print_left_out("Skipped", pipeline.images.items.left_out)
            raise FewshotError(f"{arguments.folder} holds no images.")
        if arguments.channels or arguments.intensity:
            if arguments.support.is_file():
                raise FewshotError(
                    f"{arguments.support} has its own channels and intensity range. Leave out those options."
                )
            intensity = arguments.intensity[0] if arguments.intensity == ["folder"] else arguments.intensity
            project.frame(channels=arguments.channels, intensity=intensity)
        if arguments.support.is_file() and not arguments.model:
            _read_if_never_sorted(arguments.support)
        _add_support(project, arguments.support, arguments.class_level)
        project.use(arguments.model, arguments.method)
        if arguments.adapt:
            forecast = AdaptationRun(pipeline).forecast()
            minutes = (forecast.trial_seconds + forecast.final_seconds) / 60
            print(f"Adapting will take about {math.ceil(minutes)} min.", file=sys.stderr)
        with progress_bars() as report:
            adapted = project.adapt(report) if arguments.adapt else None
            project.embed(report)
            pipeline.results(report)  # sharpens the model
        if adapted:
            print(adapted, file=sys.stderr)
        snapshot = take_snapshot(pipeline)
        print_left_out("Skipped", snapshot.unused_files())
        if len(snapshot.unreadable) == len(snapshot.listing.paths):
            raise FewshotError(f"No image in {arguments.folder} could be read.")
        export(project, arguments.out, overwrite=arguments.overwrite)
        counts = sorted(Counter(snapshot.predictions.status.tolist()).items())
        summary = ", ".join(f"{count:,} {Status(status).name.lower()}" for status, count in counts)
        print(f"Wrote {arguments.out}: {summary}.", file=sys.stderr)


def number_or_folder(text: str) -> float | str:
    return text if text == "folder" else float(text)


def check_destination(out: Path, format: str | None, *, overwrite: bool) -> None:
    """Refuse a bad destination before the reading, which may take an hour."""
    format_for(out, format)
    if out.is_dir() or not out.parent.is_dir():
        raise FewshotError(f"Cannot write {out}. Name a file in a folder that exists.")
    if out.exists() and not overwrite:
        raise FewshotError(f"{out} already exists. Choose another name, or add --overwrite.")
    require_closed(out)


def _read_if_never_sorted(file: Path) -> None:
    """Read a project's own folder if its file lacks its space, as after an import or an upgrade."""
    with Project.open(file) as project:
        pipeline = project.pipeline
        has_examples = len(pipeline.images.answers.examples) > 0
        can_be_read = not (pipeline.problem or pipeline.kind.is_searched)
        if has_examples and can_be_read and not pipeline.preparation.space_to_lend():
            print(f"Reading the folder of {file.name}, once, to judge as it does.", file=sys.stderr)
            with progress_bars() as report:
                project.embed(report)
                pipeline.results(report)


def _add_support(project: Project, support: Path, class_level: int | None) -> None:
    if support.is_file():
        if class_level is not None:
            raise FewshotError(f"{support}: not a folder, so it has no class level. Leave that option out.")
        project.add_examples_from(support)
        return
    unreadable: list[str] = []
    support = support.absolute()
    examples = examples_in(support, class_level, partial(print, "Assumed:", file=sys.stderr))
    project.label_many(examples, on_unreadable=unreadable.append)
    empty = [entry.name for entry in project.pipeline.images.classes if not entry.examples]
    if empty:
        raise FewshotError(f"{support}: the class {empty[0]!r} has no usable example ({unreadable[0]}).")
    for problem in unreadable:
        print(f"Skipped: {problem}", file=sys.stderr)
    print_left_out("Skipped", _unused(support, {file for files in examples.values() for file in files}))


def _unused(support: Path, used: set[Path]) -> list[LeftOut]:
    """Return the files and first-level folders of `support` that gave no example."""
    found = scan(support)
    tops = {path.partition("/")[0] for path in found.paths}
    folders = sorted(support.glob("*/"))
    empty = [folder for folder in folders if folder.name not in tops and folder.name[0].isalnum()]
    loose = [support / path for path in found.paths if support / path not in used]
    return [
        *(LeftOut(str(folder), "holds no images") for folder in empty),
        *(LeftOut(str(support / entry.path), entry.reason) for entry in found.left_out),
        *(LeftOut(str(file), "not in a class's folder") for file in loose),
    ]
