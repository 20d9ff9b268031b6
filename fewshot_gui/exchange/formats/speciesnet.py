"""SpeciesNet's predictions. Their boxes, which are MegaDetector's, are read. Their species is a guess."""

from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats.megadetector import USUAL_THRESHOLD, detections_in
from fewshot_gui.exchange.reading.annotations import Annotation, ImageReference, LabelSet
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.items import PREDICTED


def detect(source: Source) -> bool:
    match source.json:
        case {"predictions": [{"filepath": _}, *_]}:
            return True
    return False


def read(source: Source) -> LabelSet:
    annotations: list[Annotation] = []
    for result in source.json["predictions"]:
        path = str(result["filepath"])
        if result.get("detections") is None:  # the detector failed, or only the classifier ran
            annotations.append(Annotation(ImageReference(path), status=PREDICTED))
        else:
            annotations += detections_in(path, result["detections"], USUAL_THRESHOLD)
    return LabelSet(annotations, notes=[f"detections below {USUAL_THRESHOLD:g} are passed over"])


FORMAT = Format("SpeciesNet", "A detector's boxes, to be classified", detect=detect, read=read)
