"""Trunks as float torch modules: for gradients, for patch tokens, for GPUs and for timm's models."""

import math

import timm
import torch
from torch import Tensor, nn

from fewshot_gui.backbones.adapters import merge
from fewshot_gui.backbones.card import Feature
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.trunk_spec import TrunkSpec, assign
from fewshot_gui.progress import Report, ignore


class Trunk(nn.Module):
    """Embeds [B, size, size, 3] pixels from 0 to 255, as `Model.pixels` gives them, as [B, D]."""

    mean: Tensor
    std: Tensor

    def __init__(self, network: nn.Module, spec: TrunkSpec) -> None:
        super().__init__()
        self.network = network  # adapters name its linear layers
        self.register_buffer("mean", 255 * torch.tensor(spec.mean), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(spec.std), persistent=False)

    def normalise(self, pixels: Tensor) -> Tensor:
        return ((pixels - self.mean) / self.std).permute(0, 3, 1, 2)

    def forward(self, pixels: Tensor) -> Tensor:
        embeddings: Tensor = self.network(self.normalise(pixels))
        return embeddings


class TokenTrunk(Trunk):
    """A vision transformer whose embedding is pooled from the tokens of several blocks."""

    network: timm.models.VisionTransformer

    def __init__(self, network: nn.Module, spec: TrunkSpec, features: tuple[Feature, ...]) -> None:
        super().__init__(network, spec)
        self.features = features

    def tokens(self, pixels: Tensor) -> dict[int, Tensor]:
        """Return each block's normalised tokens, [B, 1 + P, W]: the class token, then the patches by row.

        SigLIP has no class token, so its pooled output stands in.
        """
        return self.run_blocks(self.network._pos_embed(self.network.patch_embed(self.normalise(pixels))))

    def run_blocks(self, x: Tensor) -> dict[int, Tensor]:
        """Return what `tokens` does, given the tokens that enter the first block."""
        network = self.network
        blocks = {feature.block for feature in self.features}
        tokens = {}
        for number, block in enumerate(list(network.blocks)[: max(blocks)], 1):
            x = block(x)
            if number in blocks:
                tokens[number] = network.norm(x)
        if network.attn_pool is None:
            return tokens
        return {number: torch.cat([network.attn_pool(x)[:, None], x], 1) for number, x in tokens.items()}

    def pool(self, tokens: dict[int, Tensor]) -> Tensor:
        """Return the embeddings, shape [B, D]."""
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
    """Return the model's trunk with its adapters merged: frozen, in evaluation mode, on the CPU."""
    spec, features = model.trunk, model.card.features
    network = spec.build(model.fetch_weights(report), model.card.size)
    if model.adapters:
        assign(network, merge({name: x.numpy() for name, x in network.state_dict().items()}, model.adapters))
    trunk = TokenTrunk(network, spec, features) if features else Trunk(network, spec)
    return trunk.requires_grad_(False).eval()
