"""Finding objects, whatever their class, from a few boxed images. It knows nothing of projects.

Importing this package does not load torch. `finder`, which has the `Finder`, does.
"""

from fewshot_gui.objects.geometry import closest
from fewshot_gui.objects.records import BoxedImage, Found

__all__ = ["BoxedImage", "Found", "closest"]
