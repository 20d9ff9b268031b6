"""BRIDGE"""

# ruff: noqa
from fewshot_gui.items import ItemTable as Listing, Paths
