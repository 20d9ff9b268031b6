"""The formats. A new one is a module here that defines `FORMAT`, and a line in the table."""

from fewshot_gui.exchange.format import Format, not_read, not_written
from fewshot_gui.exchange.formats import (
    camera_traps,
    camtrap_dp,
    coco,
    counts,
    csv_table,
    cvat,
    detections,
    ecotaxa,
    fiftyone,
    folders,
    html_report,
    huggingface,
    json_lines,
    label_studio,
    labelme,
    megadetector,
    onnx_model,
    record_table,
    shares,
    sorting,
    speciesnet,
    voc,
    xmp,
    yolo,
)

# An import takes the first format whose signature the source has.
_TABLE: dict[str, Format] = {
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
    "labelme": labelme.FORMAT,
    "cvat": cvat.FORMAT,
    "count-table": counts.WIDE,
    "image-counts": counts.BY_IMAGE,
    "records": record_table.FORMAT,
    "detections": detections.FORMAT,
    "camtrap-dp": camtrap_dp.FORMAT,
    "megadetector": megadetector.FORMAT,
    "speciesnet": speciesnet.FORMAT,
    "xmp": xmp.FORMAT,
    "html": html_report.FORMAT,
    "onnx": onnx_model.FORMAT,
}
FORMATS = {name: spec for name, spec in _TABLE.items() if spec.write is not not_written}
READERS = {name: spec for name, spec in _TABLE.items() if spec.read is not not_read}
OPTIONS = {option.name: option for spec in FORMATS.values() for option in spec.options}
