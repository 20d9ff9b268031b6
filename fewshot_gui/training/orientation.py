"""Whether images may be turned and mirrored in training, which the labels decide.

Under a microscope or from the air nothing is upright, so each example stands for eight. In a photo, or where
left and right are different classes, turning would teach something false.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

ORIENTATIONS = 8  # four quarter turns, then the same of the mirror image

# The share of the right predictions that must be left after turning:
_KEPT_IN_ALL = 0.85
_KEPT_IN_CLASS = 0.6
_FEWEST_IN_CLASS = 8  # right predictions, from which a class can be an exception


def turn(pixels: Tensor, orientations: Tensor) -> Tensor:
    """Return [N, size, size, 3] images in the [N] orientations, of which 0 changes nothing."""
    turned = []
    for image, orientation in zip(pixels, orientations.tolist(), strict=True):
        is_mirrored, quarters = divmod(orientation, 4)
        turned.append((image.flip(1) if is_mirrored else image).rot90(quarters))
    return torch.stack(turned)


def turnable_classes(upright: Tensor, turned: Tensor, labels: Tensor, ways: int) -> Tensor:
    """Return a [C] mask of the classes that are as easy to recognise when turned.

    `upright` and `turned` are [N, D] embeddings of the same examples. Each is classified by the means of the
    other upright ones.
    """
    centre, scale = upright.mean(0), (upright.var(0) + 1e-12) ** -0.25
    upright, turned = (normalize((embeddings - centre) * scale) for embeddings in (upright, turned))
    members = one_hot(labels, ways).float()
    sums = members.T @ upright
    own_means = normalize(sums[labels] - upright, eps=1e-3)

    def right_by_class(queries: Tensor) -> Tensor:
        cosines = (queries @ normalize(sums).T).scatter(
            1, labels[:, None], (queries * own_means).sum(1, True)
        )
        return (cosines.argmax(1) == labels).float() @ members

    before, after = right_by_class(upright), right_by_class(turned)
    is_exception = (before >= _FEWEST_IN_CLASS) & (after < _KEPT_IN_CLASS * before)
    return ~is_exception & (after.sum() >= _KEPT_IN_ALL * before.sum())
