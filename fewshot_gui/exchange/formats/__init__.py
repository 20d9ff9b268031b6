"""The export formats. A new one is a module here that defines `FORMAT`, and a line in the table."""

from fewshot_gui.exchange.boxes import coco, voc, yolo
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import (
    camera_traps,
    camtrap_dp,
    counts,
    csv_table,
    detections,
    ecotaxa,
    fiftyone,
    folders,
    html_report,
    huggingface,
    json_lines,
    label_studio,
    megadetector,
    onnx_model,
    record_table,
    shares,
    sorting,
    xmp,
)

FORMATS: dict[str, Format] = {
    "csv": csv_table.FORMAT,
    "sorted": sorting.FORMAT,
    "jsonl": json_lines.FORMAT,
    "counts": counts.FORMAT,
    "shares": shares.FORMAT,
    "folders": folders.FORMAT,
    "huggingface": huggingface.FORMAT,
    "fiftyone": fiftyone.FORMAT,
    "label-studio": label_studio.FORMAT,
    "coco-camera-traps": camera_traps.FORMAT,
    "ecotaxa": ecotaxa.FORMAT,
    "coco": coco.FORMAT,
    "voc": voc.FORMAT,
    "yolo": yolo.FORMAT,
    "image-counts": counts.BY_IMAGE,
    "records": record_table.FORMAT,
    "detections": detections.FORMAT,
    "camtrap-dp": camtrap_dp.FORMAT,
    "megadetector": megadetector.FORMAT,
    "xmp": xmp.FORMAT,
    "html": html_report.FORMAT,
    "onnx": onnx_model.FORMAT,
}
OPTIONS = {option.name: option for spec in FORMATS.values() for option in spec.options}
