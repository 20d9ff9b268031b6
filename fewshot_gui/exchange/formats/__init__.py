"""The formats by name. Adding one is a new file and a line here."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.entries import Source
from fewshot_gui.exchange.formats import (
    camera_traps,
    counts,
    csv_table,
    fiftyone,
    folders,
    html_report,
    huggingface,
    json_lines,
    label_studio,
    xmp,
)
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Stage, Staged, among_others, one_file, one_folder
from fewshot_gui.exchange.text import parse_json, read_text


@dataclass(frozen=True)
class Format:
    title: str
    summary: str
    write: Callable[[Selection, Staged], None]
    stage: Stage
    suffix: str = ""  # none for a folder
    include: str | None = "accepted"  # the default; None if the format holds no images
    labelled_only: bool = False
    one_label_only: bool = False
    copies: bool = False
    splits: bool = False

    @property
    def merges(self) -> bool:
        """Whether its files join those already in the target folder."""
        return self.stage is among_others


def _write_onnx(selection: Selection, staged: Staged) -> None:
    from fewshot_gui.exchange.formats import onnx_model  # loads torch

    onnx_model.write(selection, staged)


FORMATS = {
    "csv": Format(
        "CSV",
        "One row per image, with its label, status, confidence, capture time and distances",
        csv_table.write,
        one_file,
        ".csv",
        include="all",
    ),
    "jsonl": Format(
        "JSON Lines", "The same as CSV, as one object per line", json_lines.write, one_file, ".jsonl", "all"
    ),
    "counts": Format(
        "Counts",
        "A CSV of how many images each subfolder has of each class",
        counts.write,
        one_file,
        ".csv",
        "all",
    ),
    "folders": Format(
        "Class folders",
        "A folder of images per class, for torchvision or Ultralytics",
        folders.write,
        one_folder,
        labelled_only=True,
        one_label_only=True,
        copies=True,
        splits=True,
    ),
    "huggingface": Format(
        "Hugging Face",
        "Images and their metadata, for the imagefolder loader of datasets",
        huggingface.write,
        one_folder,
        labelled_only=True,
        copies=True,
        splits=True,
    ),
    "fiftyone": Format(
        "FiftyOne",
        "Images and labels.json, as a classification dataset",
        fiftyone.write,
        one_folder,
        copies=True,
    ),
    "label-studio": Format(
        "Label Studio",
        "Tasks with annotations and predictions, and the labelling configuration",
        label_studio.write,
        one_folder,
        include="all",
    ),
    "coco-camera-traps": Format(
        "COCO Camera Traps",
        "One JSON file of images, locations, times and annotations",
        camera_traps.write,
        one_file,
        ".json",
    ),
    "xmp": Format(
        "XMP sidecars",
        "Each class as a keyword in a sidecar, for digiKam or darktable; existing sidecars are merged",
        xmp.write,
        among_others,
        labelled_only=True,
    ),
    "html": Format(
        "Report",
        "One web page with the counts, examples of each class, the audit's statement and the model",
        html_report.write,
        one_file,
        ".html",
        include="all",
    ),
    "onnx": Format(
        "ONNX model",
        "The classifier with its class names and preprocessing, to run without this program",
        _write_onnx,
        one_file,
        ".onnx",
        include=None,
    ),
}


def read_source(path: Path) -> Source:
    """Tells the format from the folder's contents or the file's suffix."""
    if path.is_dir():
        for name in (fiftyone.LABELS, label_studio.TASKS):
            if (path / name).is_file():
                return read_source(path / name)
        return huggingface.read(path) if huggingface.metadata_files(path) else folders.read(path)
    suffix = path.suffix.lower()
    if suffix in (".jsonl", ".ndjson"):
        return json_lines.read(path)
    if suffix != ".json":
        return csv_table.read(path)
    value = parse_json(read_text(path), path)
    try:
        return label_studio.read(value) if isinstance(value, list) else fiftyone.read(value, path.parent)
    except (LookupError, TypeError, AttributeError, ValueError) as error:  # JSON of any other shape
        raise FewshotError(
            f"{path}: not FiftyOne labels or Label Studio tasks. Export one of those, or a CSV."
        ) from error
