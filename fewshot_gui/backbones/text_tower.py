"""SigLIP's text tower, built from timm's blocks. Importing this module loads torch."""

import torch
from timm.layers.activations import GELUTanh
from timm.models.vision_transformer import Block
from tokenizers import Tokenizer
from torch import Tensor, nn

from fewshot_gui.backbones import siglip
from fewshot_gui.backbones.dinov2 import DEPTH, EPSILON, HEAD_WIDTH
from fewshot_gui.backbones.download import fetch
from fewshot_gui.backbones.trunk_spec import assign
from fewshot_gui.progress import ignore

_TOKENS, _VOCABULARY = 64, 32_000
_END = 1  # the token that ends a text, and pads it


class TextTower(nn.Module):
    """Embeds a text as a [D] vector in the space of the images. Words past the 64th token are left out."""

    def __init__(self) -> None:
        super().__init__()
        self.tokenizer = Tokenizer.from_file(str(fetch(siglip.TOKENIZER, ignore)))
        self.tokenizer.enable_truncation(_TOKENS)
        self.tokenizer.enable_padding(pad_id=_END, length=_TOKENS)
        width = siglip.WIDTH
        with torch.device("meta"):
            self.token_embedding = nn.Embedding(_VOCABULARY, width)
            self.position_embedding = nn.Embedding(_TOKENS, width)
            blocks = (
                Block(width, width // HEAD_WIDTH, qkv_bias=True, act_layer=GELUTanh) for _ in range(DEPTH)
            )
            self.blocks = nn.Sequential(*blocks)
            self.final_layer_norm = nn.LayerNorm(width, EPSILON)
            self.head = nn.Linear(width, width)
        assign(self, siglip.text_weights(fetch(siglip.WEIGHTS, ignore)))
        self.requires_grad_(False).eval()

    def forward(self, text: str) -> Tensor:
        tokens = self.token_embedding(torch.tensor([self.tokenizer.encode(text).ids]))
        last = self.blocks(tokens + self.position_embedding.weight)[0, -1]
        vector: Tensor = self.head(self.final_layer_norm(last))
        return vector
