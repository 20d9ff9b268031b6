"""Which patches of an image pull it towards a class.

For each patch it asks how much the distance would grow if the patch's token were the image's average one,
to first order, as Grad-CAM does (Selvaraju et al. 2017). The answers of the later blocks are added up and
smoothed, since any one of them is noisy.
"""

import math
from contextlib import ExitStack

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from torch import Tensor

from fewshot_gui.backbones.torch_trunk import TokenTrunk, Trunk
from fewshot_gui.errors import FewshotError
from fewshot_gui.methods.contract import Classifier, Space


def heat(
    trunk: Trunk,
    space: Space,
    classifier: Classifier,
    pixels: NDArray[np.uint8],
    column: int,
    stored: NDArray[np.float16],
) -> NDArray[np.float32]:
    """Return how much each patch shortens the distance to the class in that column, shape [side, side].

    `stored` is the image's embedding, shape [D]. Its columns past the trunk's own are held constant.
    """
    if not isinstance(trunk, TokenTrunk) or trunk.network.attn_pool:
        raise FewshotError("Heat maps need a DINOv2 model.")
    depth = max(feature.block for feature in trunk.features)
    tokens: list[Tensor] = []
    with ExitStack() as hooks:
        for block in list(trunk.network.blocks)[depth // 3 : depth]:
            hooks.enter_context(
                block.register_forward_hook(lambda _, __, output: tokens.append(output.requires_grad_()))
            )
        own = trunk(torch.from_numpy(pixels)[None])[0]
    embedding = torch.cat([own, torch.from_numpy(stored[len(own) :])])
    distance = classifier.distances(space.place(embedding[None]))[0, column]
    patches = torch.cat(tokens)[:, 1:]
    slopes = torch.cat(torch.autograd.grad(distance, tokens))[:, 1:]
    pull = (slopes * (patches.mean(1, keepdim=True) - patches)).sum((0, 2)).detach().numpy()
    smooth: NDArray[np.float32] = gaussian_filter(pull.reshape(math.isqrt(len(pull)), -1), 0.7)
    return smooth
