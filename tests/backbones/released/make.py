"""Writes the projects beside this file, and their distances. Run it with version 0.1 on the path."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from fewshot_gui import Project

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1] / "storage" / "released"))
from photos import image_bytes  # noqa: E402

os.environ["FEWSHOT_PRECISION"] = "float"  # int8 differs between processors
random = np.random.default_rng(0)
factors = {"down": random.normal(0, 0.1, (1, 384)), "up": random.normal(0, 0.1, (1152, 1))}
adapters = save({f"blocks.0.attn.qkv.{name}": factor.astype("f4") for name, factor in factors.items()})
users_model = HERE.parents[1] / "methods" / "released" / "model"
distances = {}
with tempfile.TemporaryDirectory() as scratch:
    photos = Path(scratch, "photos")
    photos.mkdir()
    for number in range(18):
        (photos / f"{number}.pgm").write_bytes(image_bytes(number))
    for name in ("default", "fast"):
        with Project.create(Path(scratch, f"{name}.fewshot"), photos, model=name) as project:
            project.label_many({"above": ["0.pgm", "2.pgm"], "below": ["1.pgm", "3.pgm"]})
            with project.pipeline.edit("Adapt to this folder") as edit:
                edit.set_adapters(adapters)
            project.embed()
            distances[name] = [list(row.distances.values()) for row in project.predictions()]
        shutil.copy(Path(scratch, f"{name}.fewshot"), HERE)
    with Project.open(Path(scratch, "fast.fewshot")) as project:
        for method in ("prototypical", "maml"):  # the folder has a head for the first, and borrows the second
            project.use(users_model, method)
            project.embed()
            distances[method] = [list(row.distances.values()) for row in project.predictions()]
(HERE / "distances.json").write_text(json.dumps({k: np.round(v, 5).tolist() for k, v in distances.items()}))
