"""`Project`, and the modules that join its file, its folder and its model. It loads no torch on import."""

from fewshot_gui.items import Picture
from fewshot_gui.items.predictions import Prediction
from fewshot_gui.locations import SUFFIX
from fewshot_gui.project.project import Project, open_folder

__all__ = ["SUFFIX", "Picture", "Prediction", "Project", "open_folder"]
