"""`fewshot find FOLDER --support BOXES.json --out FILE.json`"""

import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path

from fewshot_gui.cli.classify import check_destination
from fewshot_gui.cli.terminal import print_left_out, progress_bars
from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange import export
from fewshot_gui.exchange.formats.coco import renumber
from fewshot_gui.exchange.importing import read_source, source_for, store_labels
from fewshot_gui.exchange.reading.annotations import DONE, Annotation, LabelSet
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.items import CONFIRMED
from fewshot_gui.items.imported import Layout
from fewshot_gui.outlines.weights import MEGABYTES
from fewshot_gui.project import SUFFIX, Project
from fewshot_gui.project.snapshot import take_snapshot

SUMMARY = "Find and classify the objects in a folder from a few boxed images, and write them as COCO."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the images, subfolders included")
    parser.add_argument(
        "--support",
        type=Path,
        required=True,
        metavar="BOXES.json",
        help="COCO with every object of some of FOLDER's images; or a folder of Pascal VOC or YOLO files",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE.json", help="or FILE.csv, for counts per image"
    )
    parser.add_argument("--model", help="the model that classifies the objects; see fewshot models")
    parser.add_argument(
        "--outlines",
        action="store_true",
        help=f"add outlines and areas; the first use downloads {MEGABYTES} MB",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace FILE.json if it exists")


def run(arguments: Namespace) -> None:
    folder, support, out = arguments.folder, arguments.support.absolute(), arguments.out
    format = "image-counts" if out.suffix.lower() in (".csv", ".tsv") else "coco"
    if arguments.outlines and format != "coco":
        raise FewshotError(f"{out}: counts hold no outlines. Name a .json file, or leave out --outlines.")
    check_destination(out, format, overwrite=arguments.overwrite)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Project.create(Path(scratch, f"find{SUFFIX}"), folder, objects=True) as project,
    ):
        with progress_bars() as report:
            project.pipeline.images.read_clips(report)
        source = source_for(project, support, Layout())
        examples = _examples(source)
        if not len(project.pipeline.images.files):
            raise FewshotError(f"{folder} holds no images.")
        project.use(arguments.model)
        with progress_bars() as report:
            imported = store_labels(project.pipeline, source, examples, "replace", report)
        print_left_out("Skipped", imported.unmatched)
        if not any(class_.examples for class_ in project.pipeline.images.classes):
            raise FewshotError(f"{support}: none of its boxes could be used. Correct them.")
        with progress_bars() as report:
            project.find_objects(report)
            if arguments.outlines:
                project.outline_objects(report)
        project.drain()
        snapshot = take_snapshot(project.pipeline)
        print_left_out("Skipped", snapshot.unused_files())
        exported = export(project, out, format, include="predicted", overwrite=arguments.overwrite)
        if format == "coco":
            renumber(out, examples.class_ids, project.folder)
        counts = Counter(snapshot.predictions.labels().classes.tolist())
        summary = ", ".join(
            f"{counts[index]:,} {class_.name}" for index, class_ in enumerate(snapshot.classes)
        )
        print(f"Wrote {out}: {summary} in {exported.images:,} images.", file=sys.stderr)


def _examples(source: Source) -> LabelSet:
    """Return the boxes as a person's, and the images as complete, whatever made the file."""
    labels = read_source(source)
    boxes = [replace(annotation, status=CONFIRMED) for annotation in labels.annotations if annotation.box]
    if not boxes:
        raise FewshotError(f"{source.path}: holds no boxes. Box the objects in a few images.")
    images = dict.fromkeys(annotation.image for annotation in labels.annotations)
    return replace(labels, annotations=[*boxes, *(Annotation(image, status=DONE) for image in images)])
