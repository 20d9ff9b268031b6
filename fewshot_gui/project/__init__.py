"""Classes, labels, undo history and the project file. Importing this package does not load torch."""

from fewshot_gui.items import Picture
from fewshot_gui.prediction.predictions import Prediction
from fewshot_gui.project.project import Project, workspace_of
from fewshot_gui.project.workspace import Workspace
from fewshot_gui.storage.schema import SUFFIX

__all__ = ["SUFFIX", "Picture", "Prediction", "Project", "Workspace", "workspace_of"]
