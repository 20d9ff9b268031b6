"""Whole images."""

from fewshot_gui.items import ItemKind
from fewshot_gui.sources.source import ItemSource


class Images(ItemSource):
    """Each file is one item, embedded on its own."""

    kind = ItemKind("image", "images")
