"""Images to embeddings: trunks, model cards, runtimes and the cache.

Importing this package does not load torch. The float modules, which do, are in `torch_trunk`.
"""

# mypy: implicit-reexport
# ruff: noqa: F401

from fewshot_gui.backbones.cache import Cache
from fewshot_gui.backbones.embedder import Embedder, embed_files
from fewshot_gui.backbones.embeddings import Embeddings
from fewshot_gui.backbones.inputs import EmbeddingResult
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
from fewshot_gui.items.framing import Framing
