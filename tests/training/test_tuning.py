from dataclasses import replace

import numpy as np
import torch

from fewshot_gui.backbones import load_model
from fewshot_gui.backbones.torch_trunk import build_trunk
from fewshot_gui.progress import ignore
from fewshot_gui.training import adaptation_tuning
from fewshot_gui.training.adaptation_batches import TrainingSet
from fewshot_gui.training.adaptation_recipe import RECIPE


def test_tuning_in_bfloat16_moves_the_embeddings_as_float_does(folder, kinds, monkeypatch):
    model, recipe = load_model("default").resized(28), replace(RECIPE, steps=4, batch=12)
    files = [folder / path for paths in list(kinds.values())[:3] for path in paths[:4]]
    pixels = torch.from_numpy(np.stack([model.pixels(model.decode(file).image) for file in files]))
    before = build_trunk(model)(pixels)
    images = TrainingSet(pixels, before, torch.arange(12) // 4, torch.ones(12, dtype=torch.bool))

    def moves(bfloat16):
        monkeypatch.setattr(adaptation_tuning, "find_gpu", lambda: None)
        monkeypatch.setattr(adaptation_tuning, "has_bfloat16", lambda: bfloat16)
        weights = adaptation_tuning.tune(model, images, recipe, ignore)
        return build_trunk(model.adapted(weights))(pixels) - before

    exact, quick = moves(False), moves(True)
    assert 0 < (quick - exact).norm() < exact.norm() / 2
