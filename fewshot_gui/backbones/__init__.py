"""Images to embeddings: trunks, model cards, runtimes and the cache.

Importing this package does not load torch. The float modules, which do, are in `torch_trunk`.
"""

from fewshot_gui.backbones.cache import Cache
from fewshot_gui.backbones.embedder import Embedder, EmbeddingResult, embed_files
from fewshot_gui.backbones.embeddings import Embeddings
from fewshot_gui.backbones.framing import Framing
from fewshot_gui.backbones.known_files import Known
from fewshot_gui.backbones.model import (
    DEFAULT_MODEL,
    EVERYDAY_MODELS,
    WORDS_MODEL,
    Model,
    load_model,
    shipped_models,
)
from fewshot_gui.backbones.saving import Trained, check_destination, save_model

__all__ = [
    "DEFAULT_MODEL",
    "EVERYDAY_MODELS",
    "WORDS_MODEL",
    "Cache",
    "Embedder",
    "EmbeddingResult",
    "Embeddings",
    "Framing",
    "Known",
    "Model",
    "Trained",
    "check_destination",
    "embed_files",
    "load_model",
    "save_model",
    "shipped_models",
]
