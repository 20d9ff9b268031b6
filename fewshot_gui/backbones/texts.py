"""Text embeddings, from the text tower of a SigLIP trunk. The first one loads torch, which takes seconds."""

import threading
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from fewshot_gui.backbones import siglip
from fewshot_gui.backbones.dinov2 import DEPTH, EPSILON, HEAD_WIDTH
from fewshot_gui.backbones.download import fetch
from fewshot_gui.backbones.trunk_spec import TrunkSpec, assign
from fewshot_gui.items.arrays import unit
from fewshot_gui.progress import ignore

_CAPTIONS = "{}", "a photo of {}"  # SigLIP learned from captions, which are seldom a bare name
_TOKENS = 64
_loading = threading.Lock()


@lru_cache(maxsize=4096)
def embed_text(trunk: TrunkSpec, text: str) -> NDArray[np.float32]:
    """Return a unit vector in the space of the trunk's pooled output, shape [W]."""
    with _loading:
        tower = _load_tower(trunk)
    # SigLIP learned from lower case, and would read "great_tit" as one word.
    words = text.encode(errors="replace").decode().lower().replace("_", " ").replace("-", " ")
    captions = np.stack([tower(caption.format(words)) for caption in _CAPTIONS])
    return unit(unit(captions).sum(0))


class _TextTower:
    """Embeds a text with timm's blocks. Words past the 64th token are left out."""

    def __init__(self, trunk: TrunkSpec) -> None:
        import torch
        from timm.layers.activations import GELUTanh
        from timm.models.vision_transformer import Block
        from tokenizers import Tokenizer
        from torch import nn

        assert trunk.text
        self._weights_file, tokenizer_file = (fetch(release, ignore) for release in trunk.downloads)
        self._tokenizer = Tokenizer.from_file(str(tokenizer_file))
        self._tokenizer.enable_truncation(_TOKENS)
        self._tokenizer.enable_padding(pad_id=trunk.text.padding, length=_TOKENS)
        width, heads = siglip.WIDTH, siglip.WIDTH // HEAD_WIDTH
        with torch.device("meta"):
            blocks = [Block(width, heads, qkv_bias=True, act_layer=GELUTanh) for _ in range(DEPTH)]
            layers = {
                "position_embedding": nn.Embedding(_TOKENS, width),
                "blocks": nn.Sequential(*blocks),
                "final_layer_norm": nn.LayerNorm(width, EPSILON),
                "head": nn.Linear(width, width),
            }
        self._layers = nn.ModuleDict(layers)
        assign(self._layers, siglip.text_weights(self._weights_file))
        self._layers.requires_grad_(False).eval()

    def __call__(self, text: str) -> NDArray[np.float32]:
        import torch

        with safe_open(self._weights_file, "numpy") as file:
            table = file.get_slice(siglip.TOKEN_TABLE)
            rows = np.concatenate([table[token : token + 1] for token in self._tokenizer.encode(text).ids])
        layers = self._layers
        tokens = torch.from_numpy(rows) + layers["position_embedding"](torch.arange(_TOKENS))
        last_token = layers["blocks"](tokens[None])[0, -1]
        vector: NDArray[np.float32] = layers["head"](layers["final_layer_norm"](last_token)).numpy()
        return vector


_load_tower = cache(_TextTower)
