"""`fewshot classify FOLDER --support DIR --out FILE.csv`, or `--sort-into FOLDER`"""

import math
import signal
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections import Counter
from functools import partial
from pathlib import Path

from fewshot_gui.cli.terminal import print_left_out, progress_bars, share
from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange import export
from fewshot_gui.exchange.exporting import format_for
from fewshot_gui.exchange.importing import examples_in
from fewshot_gui.exchange.privacy import COPY_UNCHECKED
from fewshot_gui.exchange.unattended import UnattendedSort, check_target
from fewshot_gui.filesystem import require_closed
from fewshot_gui.images import LeftOut, scan
from fewshot_gui.images.decoding import shared_ranges
from fewshot_gui.images.scanning import require_folder
from fewshot_gui.items import Status
from fewshot_gui.items.classes import clean_name
from fewshot_gui.items.paths import stored_file
from fewshot_gui.locations import resolved
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project import SUFFIX, Project
from fewshot_gui.project.edits.adapting import AdaptationRun
from fewshot_gui.project.judging import answers_by_digest
from fewshot_gui.project.snapshot import take_snapshot

SUMMARY = "Sort a folder by examples, and write the result as CSV or as a folder for each class."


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
    parser.add_argument("--out", type=Path, metavar="FILE.csv", help="needed unless there is --sort-into")
    parser.add_argument("--normal", metavar="CLASS", help="the class of good parts; odd images are unknown")
    parser.add_argument(
        "--false-alarms", type=share, metavar="SHARE", help="of good parts that may be called odd; 0.05"
    )
    parser.add_argument(
        "--sort-into", type=Path, metavar="FOLDER", help="copy each file into its class's folder, or unsure"
    )
    parser.add_argument(COPY_UNCHECKED.flag, action="store_true", help=COPY_UNCHECKED.help)
    parser.add_argument("--watch", action="store_true", help="go on sorting as files arrive, until Ctrl+C")
    parser.add_argument("--model", help="see fewshot models; also a timm name, or a model folder")
    parser.add_argument("--method", help="see fewshot methods")
    parser.add_argument(
        "--channels", type=int, nargs="+", metavar="N", help="show up to three, counted from 1"
    )
    parser.add_argument(
        "--intensity",
        type=intensity_argument,
        nargs="+",
        metavar="VALUE",
        help="LOW HIGH, the values that become black and white in every image; or folder, or each",
    )
    parser.add_argument(
        "--camera-traps", action="store_true", help="FOLDER is from fixed cameras, one to a subfolder"
    )
    parser.add_argument("--adapt", action="store_true", help="first tune the model to FOLDER, if that helps")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE.csv if it exists")


def run(arguments: Namespace) -> None:
    _check_arguments(arguments)
    with tempfile.TemporaryDirectory() as scratch, _scratch_project(Path(scratch), arguments) as project:
        pipeline = project.pipeline
        with progress_bars() as report:
            pipeline.images.read_clips(report)
        if not (
            pipeline.images.items.paths or arguments.watch or project.folder != resolved(arguments.folder)
        ):
            print_left_out("Skipped", pipeline.images.items.left_out)
            raise FewshotError(f"{arguments.folder} holds no images.")
        if arguments.support.is_dir():  # its images set the ranges, since a batch may be all dim
            shared = shared_ranges(arguments.support, scan(arguments.support), least_files=2)
            with pipeline.edit("Share the examples' ranges") as edit:
                edit.settings.framing = edit.state.framing.with_shared(shared)
        if arguments.channels or arguments.intensity:
            if arguments.support.is_file():
                raise FewshotError(
                    f"{arguments.support} has its own channels and intensity range. Leave out those options."
                )
            intensity = (
                arguments.intensity[0]
                if arguments.intensity in (["folder"], ["each"])
                else arguments.intensity
            )
            project.frame(channels=arguments.channels, intensity=intensity)
        if arguments.support.is_file() and not arguments.model:
            _read_if_never_sorted(arguments.support)
        _add_support(project, arguments.support, arguments.class_level)
        project.use(arguments.model, arguments.method)
        _set_normal(project, arguments.normal, arguments.false_alarms)
        if arguments.adapt:
            forecast = AdaptationRun(pipeline).forecast()
            minutes = (forecast.trial_seconds + forecast.final_seconds) / 60
            print(f"Adapting will take about {math.ceil(minutes)} min.", file=sys.stderr)
        with progress_bars() as report:
            adapted = project.adapt(report) if arguments.adapt else None
            project.embed(report)
            project.drain(report)  # sharpens the model
        if adapted:
            print(adapted, file=sys.stderr)
        if arguments.sort_into:
            _sort(project, arguments)
            return
        snapshot = take_snapshot(pipeline)
        if snapshot.inspection:
            print(snapshot.inspection.about_false_alarms(), file=sys.stderr)
        print_left_out("Skipped", snapshot.unused_files())
        if len(snapshot.unreadable) == len(snapshot.listing.paths):
            raise FewshotError(f"No image in {arguments.folder} could be read.")
        export(project, arguments.out, overwrite=arguments.overwrite)
        counts = sorted(Counter(snapshot.predictions.status.tolist()).items())
        summary = ", ".join(f"{count:,} {Status(status).name.lower()}" for status, count in counts)
        print(f"Wrote {arguments.out}: {summary}.", file=sys.stderr)


def intensity_argument(text: str) -> float | str:
    return text if text in ("folder", "each") else float(text)


def check_destination(out: Path, format: str | None, *, overwrite: bool) -> None:
    """Refuse a bad destination before the reading, which may take an hour."""
    format_for(out, format)
    if out.is_dir() or not out.parent.is_dir():
        raise FewshotError(f"Cannot write {out}. Name a file in a folder that exists.")
    if out.exists() and not overwrite:
        raise FewshotError(f"{out} already exists. Choose another name, or add --overwrite.")
    require_closed(out)


def _check_arguments(arguments: Namespace) -> None:
    if arguments.sort_into:
        require_folder(arguments.folder)
        check_target(arguments.folder, arguments.sort_into)
        if arguments.out and (arguments.out.suffix.lower() != ".csv" or arguments.overwrite):
            raise FewshotError("A sort appends to a CSV file. End --out in .csv, and leave out --overwrite.")
    elif arguments.watch:
        raise FewshotError("--watch sorts files as they arrive. Add --sort-into FOLDER.")
    elif not arguments.out:
        raise FewshotError("Say where the result goes, with --out FILE.csv or --sort-into FOLDER.")
    else:
        check_destination(arguments.out, None, overwrite=arguments.overwrite)


def _scratch_project(scratch: Path, arguments: Namespace) -> Project:
    """Return a project of the folder, or of none if its files are only to be sorted by another's verdicts."""
    folder = arguments.folder
    if arguments.sort_into and arguments.support.is_file() and not (arguments.model or arguments.adapt):
        with Project.open(arguments.support) as support:
            has_sequences = support.pipeline.kind.has_sequences
        if not (has_sequences or arguments.camera_traps):
            folder = scratch / "empty"
            folder.mkdir()
    return Project.create(scratch / f"classify{SUFFIX}", folder, camera_traps=arguments.camera_traps)


def _set_normal(project: Project, name: str | None, false_alarms: float | None) -> None:
    """Apply the options of an inspection. One that is left out stays as the supporting project has it."""
    state = project.pipeline.store.state
    if name is None and false_alarms is None:
        return
    if name is None and state.normal_class:
        name = state.normal_class.name
    if name is None:
        raise FewshotError("--false-alarms applies to a class of good parts. Add --normal CLASS.")
    project.set_normal(
        name, false_alarms=state.settings.false_alarms if false_alarms is None else false_alarms
    )
    if not project.pipeline.images.classes[project.classes.index(clean_name(name))].examples:
        raise FewshotError(f"The class {name!r} has no examples, so it cannot show what is normal.")


def _sort(project: Project, arguments: Namespace) -> None:
    """Sort until the files run out or, with --watch, until Ctrl+C or a request to terminate."""
    answers = None
    if arguments.support.is_file():  # only its examples were copied in, and at a smaller size
        with Project.open(arguments.support) as support:
            answers = answers_by_digest(support.pipeline.store.state)
    if project.pipeline.kind.has_sequences and not arguments.watch:  # a frame is judged beside the others
        if arguments.out:
            export(project, arguments.out)
        _mark_private(project, {content for content, said in (answers or {}).items() if said.is_private})
        with progress_bars() as report:
            exported = export(
                project, arguments.sort_into, "sorted", copy_unchecked=arguments.copy_unchecked, report=report
            )
        print(exported, file=sys.stderr)
        return
    with progress_bars() as report:
        sort = UnattendedSort(
            project.pipeline,
            arguments.folder,
            arguments.sort_into,
            arguments.out,
            report,
            answers,
            copy_unchecked=arguments.copy_unchecked,
        )
    snapshot = take_snapshot(project.pipeline)
    if snapshot.inspection:
        print(snapshot.inspection.about_false_alarms(), file=sys.stderr)
    if arguments.watch:
        print(f"Watching {arguments.folder}. Press Ctrl+C to stop.", file=sys.stderr)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with progress_bars() as report:
            sort.run(_counter() if arguments.watch else report, watch=arguments.watch)
    except KeyboardInterrupt:
        if not arguments.watch:
            raise
    finally:
        signal.signal(signal.SIGTERM, before)
        print(sort.summary, file=sys.stderr)


def _mark_private(project: Project, digests: set[bytes]) -> None:
    """Give a private tag to the images with these digests."""
    items, name = project.pipeline.images.items, "private in the supporting project"
    paths = [path for row, path in enumerate(items.paths) if items.digest(row) in digests]
    if paths:
        project.tag(paths, name)
        project.set_private(name)


def _counter() -> Report:
    """Return a report that prints only when the count changes, since a watch may be idle for days."""
    shown = 0

    def report(progress: Progress) -> None:
        nonlocal shown
        if progress.done != shown:
            shown = progress.done
            print(f"{shown:,} sorted", end="\r", file=sys.stderr, flush=True)

    return report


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
                project.drain(report)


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
    files = (support / path for path in found.paths)
    loose = [file for file in files if file not in used and stored_file(file) not in used]
    return [
        *(LeftOut(str(folder), "holds no images") for folder in empty),
        *(LeftOut(str(support / entry.path), entry.reason) for entry in found.left_out),
        *(LeftOut(str(file), "not in a class's folder") for file in loose),
    ]
