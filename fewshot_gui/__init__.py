"""Label a folder of images from a few examples. Importing this package loads neither torch nor Qt."""

from importlib import import_module
from typing import TYPE_CHECKING

from fewshot_gui.errors import FewshotError

__all__ = ["FewshotError", "Prediction", "Project", "export", "import_labels", "import_metadata"]

if TYPE_CHECKING:
    from fewshot_gui.exchange import export, import_labels, import_metadata
    from fewshot_gui.project import Prediction, Project
else:

    def __getattr__(name: str) -> object:
        """Import a public name when it is first used, so that the window and the workers start without it."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        package = "project" if name in ("Prediction", "Project") else "exchange"
        return getattr(import_module(f"{__name__}.{package}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
