"""BRIDGE"""

# ruff: noqa
from fewshot_gui.sources.found_boxes import Searched
