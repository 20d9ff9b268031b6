"""What the benchmarks share: the data, and a baseline of transformers' DINOv2-S with logistic regression."""

import hashlib
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from torch import Tensor

from fewshot_gui.locations import cache_folder
from fewshot_gui.methods.contract import Scores
from fewshot_gui.training.datasets import list_images
from fewshot_gui.training.evaluation import Classify

DATA = Path(os.environ.get("FEWSHOT_DATA", Path(__file__).parents[2] / "shared" / "data"))
BATCH = 16


@cache
def _network() -> tuple[Any, Any]:
    from transformers import AutoImageProcessor, AutoModel

    name = "facebook/dinov2-small"
    network = AutoModel.from_pretrained(name, use_kernels=False)  # which it would download
    return AutoImageProcessor.from_pretrained(name), network


@torch.no_grad()
def embed(files: Sequence[Path]) -> Tensor:
    """[n, 384] class tokens, from a plain loop over batches in float32, with torch on every core."""
    processor, network = _network()
    tokens = []
    for start in range(0, len(files), BATCH):
        images = [ImageOps.exif_transpose(Image.open(f)).convert("RGB") for f in files[start:][:BATCH]]
        tokens.append(network(**processor(images=images, return_tensors="pt")).pooler_output)
    return torch.cat(tokens)


def features(files: Sequence[Path]) -> Tensor:
    """`embed`, kept in the cache folder."""
    key = hashlib.sha256(b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)).hexdigest()
    stored = cache_folder() / "baseline" / f"{key}.npy"
    if not stored.exists():
        stored.parent.mkdir(parents=True, exist_ok=True)
        np.save(stored, embed(files).numpy())
    return torch.from_numpy(np.load(stored))


def eval_folders() -> list[Path]:
    return sorted((DATA / os.environ.get("FEWSHOT_SPLIT", "eval")).glob("*/"))


def eval_sets() -> Iterator[tuple[Path, Tensor]]:
    """Each set's folder, and the baseline's features of its images."""
    return ((folder, features(list_images(folder)[0])) for folder in eval_folders())


def baseline_on(tokens: Tensor) -> Classify:
    """Its novelty is the doubt about the likeliest class."""

    def classify(examples: Tensor, labels: Tensor) -> Scores:
        # On problems this small, more threads only wait for each other. Many lone classes draw a warning.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=UserWarning):
            fitted = LogisticRegression(max_iter=1000).fit(tokens[examples].numpy(), labels.numpy())
        logits = torch.from_numpy(fitted.predict_proba(tokens.numpy())).float().clamp(min=1e-30).log()
        return Scores(logits, -logits.amax(1))

    return classify


def with_mean(rows: list[list[object]]) -> list[list[object]]:
    return [*rows, ["Mean", *np.mean([row[1:] for row in rows], 0)]]


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print it in Markdown."""
    print()
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(f"{each:.1f}" if isinstance(each, float) else str(each) for each in row), "|")
