"""Labels to and from other tools."""

from fewshot_gui.exchange.exporting import Exported, export
from fewshot_gui.exchange.formats import FORMATS
from fewshot_gui.exchange.imported import Imported
from fewshot_gui.exchange.importing import import_labels
from fewshot_gui.exchange.metadata import import_metadata

__all__ = ["FORMATS", "Exported", "Imported", "export", "import_labels", "import_metadata"]
