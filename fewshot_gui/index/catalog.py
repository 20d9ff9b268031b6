"""BRIDGE"""

# ruff: noqa
from fewshot_gui.items import NO_SLOT, FileKey, ItemTable as Catalog, short_digests
