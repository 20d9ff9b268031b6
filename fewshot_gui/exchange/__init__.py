"""Labels to and from other tools."""

from fewshot_gui.exchange.annotations import Layout, Preview
from fewshot_gui.exchange.exporting import Exported, export, format_for
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import FORMATS
from fewshot_gui.exchange.importing import Conflicts, Imported, OnConflict, import_labels
from fewshot_gui.exchange.selection import INCLUDES, chosen_rows
from fewshot_gui.exchange.sources import examples_in

__all__ = [
    "FORMATS",
    "INCLUDES",
    "Conflicts",
    "Exported",
    "Format",
    "Imported",
    "Layout",
    "OnConflict",
    "Preview",
    "chosen_rows",
    "examples_in",
    "export",
    "format_for",
    "import_labels",
]
