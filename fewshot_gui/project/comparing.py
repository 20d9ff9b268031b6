"""Comparing methods on a project's own labels."""

from typing import TYPE_CHECKING

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.project.choice import require_whole_images

if TYPE_CHECKING:
    from fewshot_gui.project.workspace import Workspace
    from fewshot_gui.training.comparison import Contest


def contest_on(workspace: "Workspace") -> "Contest":
    """Of the examples as they are now. Any thread may run its trials."""
    import torch

    from fewshot_gui.methods.space import LANDMARKS
    from fewshot_gui.methods.table import SMALL_FOLDER
    from fewshot_gui.training.comparison import Contest

    results = workspace.results()
    require_whole_images(workspace.store.state, "Comparing methods")
    if not results.fit or not len((given := results.training_set.yes).slots):
        raise FewshotError("Comparing methods needs a folder that has been read, and some examples.")
    slots, examples = np.unique(results.slots[results.slots >= 0]), given.slots
    if len(slots) < SMALL_FOLDER:
        slots = np.union1d(slots, examples)
    sample = np.random.default_rng(0).permutation(slots)[:LANDMARKS]
    folder, own = (torch.from_numpy(workspace.indexer.embeddings.load(each)) for each in (sample, examples))
    return Contest(
        workspace.model, folder, own, torch.from_numpy(np.unique(given.classes, return_inverse=True)[1])
    )
