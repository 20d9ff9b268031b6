"""Trunks as float torch modules: for gradients, for patch tokens, for GPUs and for timm's models."""

import math
from typing import Any

import timm
import torch
from torch import Tensor, nn

from fewshot_gui.backbones import dinov2, siglip, small_trunks, timm_models
from fewshot_gui.backbones.adapters import merge
from fewshot_gui.backbones.card import CONV4, PIXELS, Feature
from fewshot_gui.backbones.download import fetch
from fewshot_gui.backbones.model import Model
from fewshot_gui.progress import Report, ignore


class Trunk(nn.Module):
    """[B, size, size, 3] pixels from 0 to 255, as `Model.pixels` gives them, to [B, D] embeddings."""

    mean: Tensor
    std: Tensor

    def __init__(self, network: nn.Module, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.network = network  # adapters name its linear layers
        self.register_buffer("mean", 255 * torch.tensor(mean), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(std), persistent=False)

    def normalise(self, pixels: Tensor) -> Tensor:
        return ((pixels - self.mean) / self.std).permute(0, 3, 1, 2)

    def forward(self, pixels: Tensor) -> Tensor:
        embeddings: Tensor = self.network(self.normalise(pixels))
        return embeddings


class TokenTrunk(Trunk):
    """A DINOv2 trunk, whose embedding is pooled from the tokens of several blocks."""

    network: timm.models.VisionTransformer

    def __init__(self, network: nn.Module, features: tuple[Feature, ...]) -> None:
        super().__init__(network, dinov2.MEAN, dinov2.STD)
        self.features = features

    def tokens(self, pixels: Tensor) -> dict[int, Tensor]:
        """By block, [B, 1 + P, W] after the final norm: the class token, then the patches row by row."""
        blocks = sorted({feature.block for feature in self.features})
        outputs: Any = self.network.forward_intermediates(
            self.normalise(pixels),
            [block - 1 for block in blocks],
            return_prefix_tokens=True,
            norm=True,
            stop_early=True,
            output_fmt="NLC",
            intermediates_only=True,
        )
        return {b: torch.cat([first, rest], 1) for b, (rest, first) in zip(blocks, outputs, strict=True)}

    def pool(self, tokens: dict[int, Tensor]) -> Tensor:
        """[B, D] embeddings from `tokens`."""
        return torch.cat([_pool(tokens[feature.block], feature) for feature in self.features], 1)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.pool(self.tokens(pixels))


def _pool(tokens: Tensor, feature: Feature) -> Tensor:
    if feature.pooling == "class":
        return tokens[:, 0]
    patches = tokens[:, 1:]
    shares = patches.new_tensor(feature.patch_weights(math.isqrt(patches.shape[1])))
    mean = shares @ patches
    return ((shares @ (patches - mean).square()).sqrt() if feature.is_spread else mean)[:, 0]


def build_trunk(model: Model, report: Report = ignore) -> Trunk:
    """The model's trunk with its adapters merged: frozen, in evaluation mode, on the CPU."""
    card = model.card
    trunk: Trunk
    if variant := model.variant:
        weights = dinov2.read_weights(model.own_weights or fetch(variant.release, report), variant, card.size)
        with torch.device("meta"):  # skips a second of random initialisation
            network = timm.create_model(variant.architecture, img_size=card.size)
        assign(network, weights)
        trunk = TokenTrunk(network, card.features)
    elif model.reads_words:
        with torch.device("meta"):
            network = timm.create_model("vit_base_patch16_siglip_224", num_classes=0, act_layer="gelu_tanh")
        assign(network, siglip.image_weights(report))
        trunk = Trunk(network, siglip.MEAN, siglip.STD)
    elif card.trunk in (CONV4, PIXELS):
        small = small_trunks.conv4(model.own_weights) if card.trunk == CONV4 else nn.Flatten()
        trunk = Trunk(small, small_trunks.MEAN, small_trunks.STD)
    else:
        path = model.own_weights or fetch(timm_models.release(card.trunk), report)
        trunk = Trunk(timm_models.create(card.trunk, path), *timm_models.statistics(card.trunk))
    if model.adapters:
        state = {name: tensor.numpy() for name, tensor in trunk.network.state_dict().items()}
        assign(trunk.network, merge(state, model.adapters))
    return trunk.requires_grad_(False).eval()


def assign(network: nn.Module, weights: dinov2.Weights) -> None:
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()}, assign=True)
