"""Labels to and from other tools."""

from fewshot_gui.exchange.exporting import Exported, export
from fewshot_gui.exchange.formats import FORMATS, Format
from fewshot_gui.exchange.importing import Imported, import_labels
from fewshot_gui.exchange.selection import INCLUDES, chosen_rows

__all__ = ["FORMATS", "INCLUDES", "Exported", "Format", "Imported", "chosen_rows", "export", "import_labels"]
