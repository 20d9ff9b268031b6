"""Classes, labels, undo history and the project file. Importing this package does not load torch."""

from fewshot_gui.project.project import Project, workspace_of
from fewshot_gui.project.schema import SUFFIX
from fewshot_gui.project.snapshot import Picture, Prediction
from fewshot_gui.project.workspace import Workspace

__all__ = ["SUFFIX", "Picture", "Prediction", "Project", "Workspace", "workspace_of"]
