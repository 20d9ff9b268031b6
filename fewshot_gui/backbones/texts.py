"""Text embeddings, for the model that reads words."""

import threading
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from fewshot_gui.backbones.text_tower import TextTower

_CAPTIONS = "{}", "a photo of {}"  # SigLIP learned from captions, which are seldom a bare name
_loading = threading.Lock()


@lru_cache(maxsize=4096)
def embed_text(text: str) -> NDArray[np.float32]:
    """Return a unit vector, shape [D]. The first call loads the tower, which takes seconds."""
    with _loading:
        tower = _tower()
    # The tokenizer drops these marks, which would join the words of a name such as "great_tit".
    words = text.encode(errors="replace").decode().replace("_", " ").replace("-", " ")
    return unit(unit(np.stack([tower(caption.format(words)).numpy() for caption in _CAPTIONS])).sum(0))


def unit(vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    floats = vectors.astype(np.float32)
    scaled: NDArray[np.float32] = floats / np.linalg.norm(floats, axis=-1, keepdims=True)
    return scaled


@cache
def _tower() -> "TextTower":
    from fewshot_gui.backbones.text_tower import TextTower  # loads timm

    return TextTower()
