"""Embeddings to per-class distances, one method per file. Importing this package does not load torch."""

from fewshot_gui.methods.table import METHODS, UNKNOWN_ABOVE, MethodCard, load_method, method_card

__all__ = ["METHODS", "UNKNOWN_ABOVE", "MethodCard", "load_method", "method_card"]
