"""Labels to and from other tools."""

from fewshot_gui.exchange.exporting import Exported, export
from fewshot_gui.exchange.formats import FORMATS, Format
from fewshot_gui.exchange.importing import Imported, import_labels
from fewshot_gui.exchange.selection import INCLUDES

__all__ = ["FORMATS", "INCLUDES", "Exported", "Format", "Imported", "export", "import_labels"]
