"""MegaDetector's batch output. Its boxes are left, top, width and height, in shares of the upright image."""

from pathlib import Path
from typing import Any

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import PREDICTED
from fewshot_gui.exchange.boxes.records import BoxSet, SourceBox, SourceImage, from_corner, numbers

_USUAL_THRESHOLD = 0.2  # of version 5, for a file that states none
_USUAL_CATEGORIES = {"1": "animal", "2": "person", "3": "vehicle"}


def is_megadetector(value: Any) -> bool:
    match value:
        case {"images": list(), "detection_categories": _} | {"images": [{"file": _, "detections": _}, *_]}:
            return True
    return False


def read(results: Any, path: Path) -> BoxSet:
    """Return the detections. An image on which the detector failed is not listed."""
    images, where = [], "its info"
    try:
        names = results.get("detection_categories") or _USUAL_CATEGORIES
        stated = ((results.get("info") or {}).get("detector_metadata") or {}).get
        [least] = numbers([stated("typical_detection_threshold") or _USUAL_THRESHOLD])
        for number, image in enumerate(results["images"], 1):
            where = f"image {number}"
            if image.get("failure") or image.get("detections") is None:
                continue
            boxes = [
                SourceBox(
                    names.get(kind := str(each["category"]), kind),
                    from_corner(each["bbox"]),
                    PREDICTED,
                    score,
                )
                for each in image["detections"]
                if (score := numbers([each["conf"]])[0]) >= least
            ]
            images.append(SourceImage(str(image["file"]), boxes, in_pixels=False, complete=False))
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise FewshotError(
            f"{path}, {where}: not as MegaDetector writes it, with a file, and a category, conf and bbox for "
            "each detection. Run the detector again."
        ) from error
    return BoxSet(images, from_detector=True, assumed=f"detections below {least:g} are passed over")
