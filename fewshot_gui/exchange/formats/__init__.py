"""The export formats. A new one is a module here that defines `FORMAT`, and a line in the table."""

from importlib import import_module

from fewshot_gui.exchange.format import Format

_MODULES = {
    "csv": "csv_table",
    "jsonl": "json_lines",
    "counts": "counts",
    "shares": "shares",
    "folders": "folders",
    "huggingface": "huggingface",
    "fiftyone": "fiftyone",
    "label-studio": "label_studio",
    "coco-camera-traps": "camera_traps",
    "ecotaxa": "ecotaxa",
    "coco": "..boxes.coco",
    "voc": "..boxes.voc",
    "yolo": "..boxes.yolo",
    "image-counts": "..boxes.counts",
    "records": "record_table",
    "detections": "detections",
    "camtrap-dp": "camtrap_dp",
    "megadetector": "megadetector",
    "xmp": "xmp",
    "html": "html_report",
    "onnx": "onnx_model",
}
FORMATS: dict[str, Format] = {
    name: import_module(module if "." in module else f".{module}", __name__).FORMAT
    for name, module in _MODULES.items()
}
OPTIONS = {option.name: option for each in FORMATS.values() for option in each.options}
