"""Embeddings to per-class distances, one method per file. Importing this package does not load torch."""

from fewshot_gui.methods.inputs import Inputs
from fewshot_gui.methods.table import METHODS, UNKNOWN_ABOVE, MethodCard, method_card
from fewshot_gui.methods.weights import dump_method, load_method

__all__ = ["METHODS", "UNKNOWN_ABOVE", "Inputs", "MethodCard", "dump_method", "load_method", "method_card"]
