"""`fewshot embed FOLDER|PROJECT`"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Generator
from contextlib import closing
from importlib.util import find_spec
from itertools import compress
from operator import length_hint
from pathlib import Path

from fewshot_gui.backbones import DEFAULT_MODEL, Cache, Embedder, EmbeddingResult, Model, load_model
from fewshot_gui.cli.terminal import print_left_out, progress_bars
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import LeftOut, scan
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project import SUFFIX, Project
from fewshot_gui.project.snapshot import take_snapshot

SUMMARY = "Read a folder into the cache, so that it opens at once."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="FOLDER|PROJECT", help="the images, or a project to read them as it does"
    )
    parser.add_argument("--model", help="see fewshot models; also a timm name, or a model folder")
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="read on this Dask cluster, as tcp://HOST:PORT"
    )


def run(arguments: Namespace) -> None:
    if arguments.scheduler and not find_spec("distributed"):
        raise FewshotError("--scheduler needs Dask. Install it with: pip install distributed")
    folder, model = _folder_and_model(arguments)
    cache = Cache()
    if model.fixed_camera:
        _embed_frames(arguments)
        return
    found = scan(folder)
    if not found.paths:
        print_left_out("Skipped", found.left_out)
        raise FewshotError(f"{arguments.folder} holds no images.")

    with cache.embeddings(model) as embeddings:
        paths = list(compress(found.paths, embeddings.slots(cache.recall(folder, found).digests) < 0))

        def reads(report: Report) -> Generator[EmbeddingResult[str], None, None]:
            if arguments.scheduler:
                from fewshot_gui.backbones.cluster import read_on_cluster

                yield from read_on_cluster(arguments.scheduler, model, cache, folder, paths)
            else:
                waiting = iter(paths)
                sources = ((path, folder / path) for path in waiting)
                with Embedder(model, cache) as embedder:
                    yield from embedder.embed(sources, report, lambda: length_hint(waiting))

        unreadable = []
        with progress_bars() as report, closing(reads(report)) as outcomes:
            for done, result in enumerate(outcomes, 1):
                if result.error:
                    unreadable.append(LeftOut(result.key, result.error))
                report(Progress("Reading", done, len(paths)))

    print_left_out("Skipped", [*sorted(unreadable, key=lambda file: file.path), *found.left_out])
    if len(unreadable) == len(found.paths):
        raise FewshotError(f"No image in {arguments.folder} could be read.")
    print(
        f"{len(paths) - len(unreadable):,} read, {len(found.paths) - len(paths):,} already in the cache, "
        f"{len(unreadable):,} unreadable.",
        file=sys.stderr,
    )
    if cache.size() > cache.limit:
        print(
            "The cache is over its limit, so reading another folder may evict this one. Raise the limit in "
            "the window.",
            file=sys.stderr,
        )


def _embed_frames(arguments: Namespace) -> None:
    if arguments.scheduler:
        raise FewshotError(
            "A camera trap's frames are compared with each other, which a cluster does not do. "
            "Leave out --scheduler."
        )
    with Project.open(arguments.folder) as project, progress_bars() as report:
        project.embed(report)
        print_left_out("Skipped", take_snapshot(project.pipeline).unused_files())


def _folder_and_model(arguments: Namespace) -> tuple[Path, Model]:
    if arguments.folder.suffix != SUFFIX or arguments.folder.is_dir():
        return arguments.folder.resolve(), load_model(arguments.model or DEFAULT_MODEL)
    if arguments.model:
        raise FewshotError(f"{arguments.folder} names its own model. Leave out --model.")
    with Project.open(arguments.folder) as project:
        project.pipeline.require_readable()
        return project.folder, project.pipeline.model
