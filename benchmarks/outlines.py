"""How well and how fast objects are outlined, on the sets in `masks/` of the data folder.

python benchmarks/outlines.py boxes       from the true boxes
python benchmarks/outlines.py reference   the same by transformers, in float at 1,024 px
python benchmarks/outlines.py clicks      from one click, and after corrections where the error is largest
python benchmarks/outlines.py found       from the boxes that are found after five boxed images
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from pycocotools import mask as coco_masks

from fewshot_gui import Project
from fewshot_gui.items.box import overlaps
from fewshot_gui.items.objects import box_array, pixel_box, share_box
from fewshot_gui.items.outline import Outline
from fewshot_gui.locations import cache_folder
from fewshot_gui.objects.geometry import match
from fewshot_gui.outlines.outliner import Outliner
from fewshot_gui.outlines.sam import Sam
from fewshot_gui.outlines.weights import RELEASE
from fewshot_gui.progress import ignore

DATA = Path(os.environ.get("FEWSHOT_DATA", Path(__file__).parents[2] / "shared" / "data"))


def read_set(name):
    """Return the true outlines in each file of a set. In a set without masks they fill the boxes."""
    dataset = json.loads((DATA / name / "boxes.json").read_text())
    images = {image["id"]: image for image in dataset["images"]}
    files = {id: DATA / name / "images" / Path(image["file_name"]).name for id, image in images.items()}
    truth = {file: [] for file in files.values()}
    for annotation in dataset["annotations"]:
        image, (x, y, width, height) = (
            images[annotation["image_id"]],
            np.round(annotation["bbox"]).astype(int),
        )
        mask = np.zeros((image["height"], image["width"]), bool)
        mask[y : y + max(height, 1), x : x + max(width, 1)] = True
        if annotation.get("segmentation"):
            mask = coco_masks.decode(annotation["segmentation"]) > 0
        truth[files[image["id"]]] += filter(None, [Outline.of(mask, 0, 0, mask.shape[::-1])])
    return truth


def whole(outline):
    return outline.mask_in((0, 0, *outline.size))


def errors(outline, true):
    """Return the IoU, and the error of the area."""
    if outline is None:
        return 0, 1
    found, wanted = whole(outline), whole(true)
    return (found & wanted).sum() / (found | wanted).sum(), abs(found.sum() / wanted.sum() - 1)


def summary(pairs):
    ious, areas = np.array(pairs).T
    return f"IoU {100 * ious.mean():.1f}, area error {np.median(areas):.1%} ({len(pairs)} objects)"


def from_boxes(truth, sam):
    pairs, encoding, decoding = [], 0, 0
    for file, trues in truth.items():
        outliner, start = Outliner(sam, Image.open(file).convert("RGB")), time.process_time()
        outliner.prepare(np.inf)
        encoded = time.process_time()
        outlines = outliner.outline_boxes([true.box for true in trues])
        encoding, decoding = encoding + encoded - start, decoding + time.process_time() - encoded
        pairs += map(errors, outlines, trues)
    print(
        summary(pairs), f"{encoding / len(truth):.2f} s an image, {1000 * decoding / len(pairs):.0f} ms a box"
    )


def by_transformers(truth, _):
    import torch
    from transformers import Sam2Model, Sam2Processor

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    model, processor = (
        Sam2Model.from_pretrained(RELEASE.repository),
        Sam2Processor.from_pretrained(RELEASE.repository),
    )
    pairs, encoding, decoding = [], 0, 0
    for file, trues in truth.items():
        image, start = Image.open(file).convert("RGB"), time.process_time()
        embeddings = model.get_image_embeddings(processor(images=image, return_tensors="pt").pixel_values)
        encoding += time.process_time() - start
        for true in trues:
            start, box = time.process_time(), 1024 * torch.tensor([[true.box]])
            logits = model(image_embeddings=embeddings, input_boxes=box, multimask_output=False).pred_masks
            mask = cv2.resize(logits[0, 0, 0].numpy(), image.size) > 0
            decoding += time.process_time() - start
            outline = Outline.of(mask, 0, 0, image.size)
            pairs.append(errors(outline and outline.cut_to(true.box), true))
    print(
        summary(pairs), f"{encoding / len(truth):.2f} s an image, {1000 * decoding / len(pairs):.0f} ms a box"
    )


def deepest(mask):
    depths = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    row, column = np.unravel_index(depths.argmax(), depths.shape)
    return (int(column), int(row)), depths.max()


def from_clicks(truth, sam):
    by_clicks, seconds = [[], [], [], []], []
    for file, trues in truth.items():
        outliner = Outliner(sam, Image.open(file).convert("RGB"))
        usual_side = np.median([np.sqrt(true.width * true.height) for true in trues])
        outliner.prepare(usual_side)
        for true in trues[:: len(trues) // 8 + 1]:
            outline, wanted = None, whole(true)
            for pairs in by_clicks:
                found = whole(outline) if outline else np.zeros_like(wanted)
                (missed, missed_depth), (extra, extra_depth) = (
                    deepest(wanted & ~found),
                    deepest(found & ~wanted),
                )
                start = time.process_time()
                if outline is None:
                    outline = outliner.outline_click(missed, usual_side)
                elif max(missed_depth, extra_depth) > 2.5:  # nobody corrects a pixel or two
                    adds = missed_depth > extra_depth
                    outline = outliner.add(outline, missed) if adds else outliner.cut(outline, extra)
                seconds.append(time.process_time() - start)
                pairs.append(errors(outline, true))
    for clicks, pairs in enumerate(by_clicks, 1):
        print(f"up to {clicks} clicks:", summary(pairs))
    print(f"slowest click: {1000 * max(seconds):.0f} ms")


def grown(box, size, margin):
    x, y, width, height = pixel_box(box, size)
    across, down = round(margin * width), round(margin * height)
    return box._make(
        np.clip(share_box((x - across, y - down, width + 2 * across, height + 2 * down), size), 0, 1)
    )


def from_found_boxes(truth, sam):
    files = list(truth)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "images")
        folder.mkdir()
        for file in files:
            (folder / file.name).symlink_to(file)
        with Project.create(Path(scratch, "p.fewshot"), folder, objects=True) as project:
            for file in files[:5]:
                for true in truth[file]:
                    project.label(file.name, "object", box=true.box)
                project.mark_done(file.name)
            project.find_objects()
            found = [
                (prediction.path.partition("#")[0], prediction.box) for prediction in project.predictions()
            ]
    pairs, box_ious = [], {"found": [], "tightened": [], "tightened from 10% wider": []}
    for file in files[5:]:
        boxes, trues = [box for name, box in found if name == file.name], truth[file]
        hits = match(box_array(boxes), box_array([true.box for true in trues]))
        outliner = Outliner(sam, Image.open(file).convert("RGB"))
        for box, hit in zip(boxes, hits, strict=True):
            if hit >= 0:
                outline, wider = outliner.outline_boxes([box, grown(box, outliner.size, 0.1)])
                pairs.append(errors(outline, trues[hit]))
                for ious, other in zip(box_ious.values(), (box, outline.box, wider.box), strict=True):
                    ious.append(overlaps(box_array([other]), box_array([trues[hit].box])).item())
    print(summary(pairs), "of", sum(len(truth[file]) for file in files[5:]))
    print(
        "IoU of the boxes:", ", ".join(f"{name} {100 * np.mean(ious):.1f}" for name, ious in box_ious.items())
    )


TRIALS = {"boxes": from_boxes, "reference": by_transformers, "clicks": from_clicks, "found": from_found_boxes}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trial", choices=TRIALS)
    parser.add_argument("--every", type=int, default=1, help="take only every nth image")
    parser.add_argument("--sets", nargs="+", default=["masks/particles", "masks/plants"])
    arguments = parser.parse_args()
    cv2.setNumThreads(1)  # times are of one core
    sam = Sam(cache_folder() / "tables" / "outlines-benchmark", ignore)
    for name in arguments.sets:
        print(name, end=": ", flush=True)
        TRIALS[arguments.trial](dict(list(read_set(name).items())[:: arguments.every]), sam)
