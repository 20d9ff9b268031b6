"""Labels to and from other tools."""

from fewshot_gui.exchange.exporting import export
from fewshot_gui.exchange.formats import FORMATS
from fewshot_gui.exchange.importing import import_labels
from fewshot_gui.exchange.metadata import import_metadata
from fewshot_gui.items.exported import Exported
from fewshot_gui.items.imported import Imported

__all__ = ["FORMATS", "Exported", "Imported", "export", "import_labels", "import_metadata"]
