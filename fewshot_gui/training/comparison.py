"""Cross-validating methods on a user's own examples."""

import time

from safetensors.torch import save
from scipy.stats import binomtest
from torch import Tensor

from fewshot_gui.backbones import Model
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.trials import Trial
from fewshot_gui.methods import load_method
from fewshot_gui.methods.contract import Method, Space, Support
from fewshot_gui.methods.folds import held_out_logits
from fewshot_gui.sequences.folds import NO_FOLD, Numbers, assign_folds

_FOLDS = 5


class CrossValidation:
    """Folds of a project's examples, the same for every method."""

    def __init__(
        self, model: Model, folder: Tensor, examples: Tensor, labels: Tensor, sequences: Numbers | None = None
    ) -> None:
        """`folder` holds the embeddings of the unlabelled images, or of a sample of them."""
        if (labels.bincount() > 1).sum() < 2:
            raise FewshotError("Comparing methods needs two classes with two examples each. Label some more.")
        if len(labels[assign_folds(labels.numpy(), _FOLDS, sequences) != NO_FOLD].unique()) < 2:
            raise FewshotError(
                "Comparing methods needs two classes with examples in two sequences each. Label some more."
            )
        self._sequences = sequences
        self._model, self._folder, self._examples, self._labels = model, folder, examples, labels
        self._spaces: dict[bytes, tuple[Space, Support]] = {}

    def trial(self, name: str) -> Trial:
        method = load_method(self._model, name)
        space, support = self._prepared(method)
        rows, logits = held_out_logits(method, space, support, _FOLDS, sequences=self._sequences)
        start = time.perf_counter()  # only now, since a method's first fit also waits for its imports
        method.fit(space, support).score(space.points)
        seconds = time.perf_counter() - start
        right = int((logits.argmax(1) == self._labels[rows]).sum())
        # A sequence's frames are right or wrong together, so the interval counts sequences.
        trials = len(rows) if self._sequences is None else len(set(self._sequences[rows.numpy()].tolist()))
        low, high = binomtest(round(right * trials / len(rows)), trials).proportion_ci(method="wilson")
        return Trial(name, right, len(rows), float(low), float(high), seconds)

    def _prepared(self, method: Method) -> tuple[Space, Support]:
        """Return the method's space and the examples in it. A space that methods share is prepared once."""
        key = save(
            {name: tensor for name, tensor in method.state_dict().items() if name.startswith("space.")}
        )
        if key not in self._spaces:
            space = method.prepare(self._folder)
            ways = int(self._labels.max()) + 1
            self._spaces[key] = space, Support(space.place(self._examples), self._labels, ways)
        return self._spaces[key]
