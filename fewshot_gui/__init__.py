"""Label a folder of images from a few examples. Importing this package loads neither torch nor Qt."""

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange import export, import_labels, import_metadata
from fewshot_gui.project import Prediction, Project

__all__ = ["FewshotError", "Prediction", "Project", "export", "import_labels", "import_metadata"]
