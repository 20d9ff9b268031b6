"""The export formats by name. Adding one is a new file with a `write` function, and an entry here."""

from collections.abc import Callable
from dataclasses import dataclass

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
from fewshot_gui.exchange.staging import Stage, Staged, stage_additions, stage_file, stage_folder


@dataclass(frozen=True)
class Format:
    """An export format: how it is written, and which options it takes."""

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
    other_suffixes: tuple[str, ...] = ()  # that a file of this format may also have

    @property
    def merges(self) -> bool:
        """Whether its files join those already in the target folder."""
        return self.stage is stage_additions


def _write_onnx(selection: Selection, staged: Staged) -> None:
    from fewshot_gui.exchange.formats import onnx_model  # loads torch

    onnx_model.write(selection, staged)


FORMATS = {
    "csv": Format(
        "CSV",
        "One row per image, with its label, status, confidence, capture time and distances",
        csv_table.write,
        stage_file,
        ".csv",
        include="all",
        other_suffixes=(".tsv",),
    ),
    "jsonl": Format(
        "JSON Lines",
        "The same as CSV, as one object per line",
        json_lines.write,
        stage_file,
        ".jsonl",
        "all",
        other_suffixes=(".ndjson", ".json"),
    ),
    "counts": Format(
        "Counts",
        "A CSV of how many images each subfolder has of each class",
        counts.write,
        stage_file,
        ".csv",
        "all",
        other_suffixes=(".tsv",),
    ),
    "folders": Format(
        "Class folders",
        "A folder of images per class, for torchvision or Ultralytics",
        folders.write,
        stage_folder,
        labelled_only=True,
        one_label_only=True,
        copies=True,
        splits=True,
    ),
    "huggingface": Format(
        "Hugging Face",
        "Images and their metadata, for the imagefolder loader of datasets",
        huggingface.write,
        stage_folder,
        labelled_only=True,
        copies=True,
        splits=True,
    ),
    "fiftyone": Format(
        "FiftyOne",
        "Images and labels.json, as a classification dataset",
        fiftyone.write,
        stage_folder,
        copies=True,
    ),
    "label-studio": Format(
        "Label Studio",
        "Tasks with annotations and predictions, and the labelling configuration",
        label_studio.write,
        stage_folder,
        include="all",
    ),
    "coco-camera-traps": Format(
        "COCO Camera Traps",
        "One JSON file of images, locations, times and annotations",
        camera_traps.write,
        stage_file,
        ".json",
    ),
    "xmp": Format(
        "XMP sidecars",
        "Each class as a keyword in a sidecar, for digiKam or darktable; existing sidecars are merged",
        xmp.write,
        stage_additions,
        labelled_only=True,
        other_suffixes=(".xmp",),
    ),
    "html": Format(
        "Report",
        "One web page with the counts, examples of each class, the audit's statement and the model",
        html_report.write,
        stage_file,
        ".html",
        include="all",
        other_suffixes=(".htm",),
    ),
    "onnx": Format(
        "ONNX model",
        "The classifier with its class names and preprocessing, to run without this program",
        _write_onnx,
        stage_file,
        ".onnx",
        include=None,
    ),
}
