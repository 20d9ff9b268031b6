"""Finding, classifying and counting objects from 5 and 20 boxed images, through `fewshot find`.

python benchmarks/objects.py [SET...] [--draws 0 1 2] [--ways 5 20 baseline]

A draw shuffles a set. Its first 5 or 20 images are the examples, and both are judged on the same 20 others.
The baseline matches mean prototypes to the same patch tokens.
"""

import argparse
import contextlib
import io
import json
import tempfile
from pathlib import Path

import numpy as np
from baseline import DATA, table, with_mean
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy.ndimage import maximum_filter

from fewshot_gui import cli
from fewshot_gui.backbones import Cache, load_model
from fewshot_gui.images import AUTOMATIC
from fewshot_gui.items.box import sides
from fewshot_gui.objects.geometry import centres, match
from fewshot_gui.objects.scale import Scale
from fewshot_gui.objects.tokens import LazyImage, TokenStore
from fewshot_gui.progress import ignore

QUERIES = 20


def subset(dataset: dict, images: list[dict]) -> dict:
    ids = {image["id"] for image in images}
    annotations = [
        each | {"area": 1, "iscrowd": 0} for each in dataset["annotations"] if each["image_id"] in ids
    ]
    return {"info": {}, "images": images, "annotations": annotations, "categories": dataset["categories"]}


def edges(annotations: list[dict], image: dict) -> np.ndarray:
    """[N, 4], in pixels."""
    boxes = np.float32([each["bbox"] for each in annotations if each["image_id"] == image["id"]]).reshape(
        -1, 4
    )
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def product(folder: Path, support: dict, queries: list[dict]) -> list[dict]:
    """What `fewshot find` reports for the queries, under the set's own ids."""
    with tempfile.TemporaryDirectory() as scratch:
        (images := Path(scratch, "images")).mkdir()
        for image in support["images"] + queries:
            (images / image["file_name"]).symlink_to(folder / image["file_name"])
        (boxes := Path(scratch, "boxes.json")).write_text(json.dumps(support))
        with contextlib.redirect_stderr(log := io.StringIO()):
            failed = cli.main(
                ["find", str(images), "--support", str(boxes), "--out", f"{scratch}/found.json"]
            )
        assert not failed, log.getvalue()
        found = json.loads(Path(scratch, "found.json").read_text())
    ids = {image["file_name"]: image["id"] for image in queries}
    ids = {image["id"]: ids[image["file_name"]] for image in found["images"] if image["file_name"] in ids}
    classes = {each["name"]: each["id"] for each in support["categories"]}
    classes = {each["id"]: classes[each["name"]] for each in found["categories"]}
    return [
        each | {"image_id": ids[each["image_id"]], "category_id": classes[each["category_id"]]}
        for each in found["annotations"]
        if each["image_id"] in ids
    ]


def baseline(folder: Path, support: dict, queries: list[dict]) -> list[dict]:
    """Peaks of likeness to a class's mean token, with its median box, above the examples' best threshold."""
    store = TokenStore(load_model("default"), Cache(), ignore)
    annotations, examples = support["annotations"], support["images"]
    sizes = [(image["width"], image["height"]) for image in examples]
    scale = Scale.of(
        [edges(annotations, x) / (size * 2) for x, size in zip(examples, sizes, strict=True)], sizes
    )
    tokens = {
        image["id"]: finest.values().reshape(*finest.grid[::-1], -1)
        for image in examples + queries
        for finest in store.pyramid(LazyImage(folder / image["file_name"], AUTOMATIC), scale)[:1]
    }
    mean = np.mean([tokens[image["id"]].mean((0, 1)) for image in examples], 0)

    def patch(image: dict) -> np.ndarray:
        return np.divide((image["width"], image["height"]), tokens[image["id"]].shape[1::-1])

    def unit(vectors: np.ndarray) -> np.ndarray:
        return (vectors - mean) / np.linalg.norm(vectors - mean, axis=-1, keepdims=True)

    classes, prototypes, boxes = sorted({each["category_id"] for each in annotations}), [], []
    for category in classes:
        own = [each for each in annotations if each["category_id"] == category]
        places = [(x["id"], (centres(edges(own, x)) / patch(x)).astype(int)) for x in examples]
        prototypes.append(np.vstack([tokens[key][at[:, 1], at[:, 0]] for key, at in places]).mean(0))
        boxes.append(np.median(np.vstack([sides(edges(own, image)) for image in examples]), 0))

    def peaks(image: dict) -> list[dict]:
        likeness = unit(tokens[image["id"]]) @ unit(np.array(prototypes)).T
        best, found = likeness.max(-1), []
        reach = 1 + 2 * np.maximum(np.median(boxes, 0) / patch(image) // 2, 1).astype(int)
        for row, column in np.argwhere((best == maximum_filter(best, reach[::-1])) & (best > 0.1)):
            index = likeness[row, column].argmax()
            bbox = [*((column + 0.5, row + 0.5) * patch(image) - boxes[index] / 2), *boxes[index]]
            place = {"image_id": image["id"], "category_id": classes[index], "bbox": list(map(float, bbox))}
            found.append(place | {"score": float(best[row, column])})
        return found

    tried = [each for image in examples for each in peaks(image)]
    least = max(np.arange(0.1, 0.9, 0.04), key=lambda t: f1(support, [x for x in tried if x["score"] >= t]))
    return [each for image in queries for each in peaks(image) if each["score"] >= least]


def f1(truth: dict, found: list[dict]) -> float:
    """A hit has the right class, and its centre in a true box that no better one has hit."""
    hits, found = 0, sorted(found, key=lambda each: -each["score"])
    for category in truth["categories"]:
        ours, true = (
            [x for x in own if x["category_id"] == category["id"]] for own in (found, truth["annotations"])
        )
        hits += sum((match(edges(ours, image), edges(true, image)) >= 0).sum() for image in truth["images"])
    return 200 * hits / (len(found) + len(truth["annotations"]))


def ap50(truth: dict, found: list[dict]) -> float:
    """COCO's, as a mean over the classes, of just the boxes that are counted."""
    if not found:
        return 0.0
    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO()
        coco.dataset = truth
        coco.createIndex()
        evaluation = COCOeval(coco, coco.loadRes(found), "bbox")
        evaluation.params.iouThrs = np.array([0.5])
        evaluation.evaluate()
        evaluation.accumulate()
    precision = evaluation.eval["precision"][0, :, :, 0, -1]
    return 100 * precision[precision >= 0].mean()


def count_error(truth: dict, found: list[dict]) -> float:
    """The mean over the images of the error in the number of objects, as a share of the true number."""
    ours, true = (
        np.array([len(edges(own, x)) for x in truth["images"]]) for own in (found, truth["annotations"])
    )
    return 100 * np.mean(np.abs(ours - true) / true)


def measure(name: str, draw: int, way: str) -> list[float]:
    """F1, AP50 and count error."""
    folder, (find, shots) = DATA / "objects" / name, WAYS[way]
    dataset = json.loads((folder / "boxes.json").read_text())
    images = np.random.default_rng(draw).permutation(np.array(dataset["images"])).tolist()
    found = find(folder / "images", subset(dataset, images[:shots]), queries := images[-QUERIES:])
    row = [float(score(subset(dataset, queries), found)) for score in (f1, ap50, count_error)]
    print(way, name, draw, np.round(row, 1).tolist(), flush=True)
    return row


WAYS = {"5": (product, 5), "20": (product, 20), "baseline": (baseline, 5)}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("sets", nargs="*", default=sorted(each.name for each in DATA.glob("objects/*/")))
    parser.add_argument("--draws", type=int, nargs="+", default=[0, 1, 2], metavar="SEED")
    parser.add_argument("--ways", nargs="+", default=list(WAYS), choices=list(WAYS))
    arguments = parser.parse_args()
    for way in arguments.ways:
        rows = [
            [name, *np.mean([measure(name, draw, way) for draw in arguments.draws], 0)]
            for name in arguments.sets
        ]
        table([way, "F1", "AP50", "Count error"], with_mean(rows))


if __name__ == "__main__":
    main()
