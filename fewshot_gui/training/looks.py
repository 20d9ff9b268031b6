"""Random crops and looks for distillation. All images of an episode share one look, as a real folder's do.

Images are [B, 3, H, W], from 0 to 1. Random numbers come from the CPU's generator, which the loop seeds.
"""

import math
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, interpolate

_SMALL_SIZES = 32, 48, 64, 96


def draw_episode_images(pixels: Tensor, count: int, device: str) -> Tensor:
    """Return `count` random views, in one look, of a set's [N, size, size, 3] bytes."""
    size = pixels.shape[1]
    least_area = 0.08 if _chance(0.3) else 0.5
    turn = math.pi if _chance(0.12) else 0.1

    def draw_views() -> Tensor:
        images = pixels[torch.randint(len(pixels), (count,))].to(device).permute(0, 3, 1, 2) / 255
        crops = random_crops(count, least_area, turn=turn, stretch=0.25)
        crops[:, :, 0] *= _uniform(count, -1, 1).sign()[:, None]  # mirrors half of them
        return warp(images, crops, size)

    images = draw_views()
    if _chance(0.1):  # a second image in part of the first
        blobs = interpolate(torch.randn(count, 1, 4, 4), size, mode="bicubic").to(device)
        images = torch.lerp(images, draw_views(), (8 * blobs).sigmoid())
    if _chance(0.15):  # other colours
        images = images[:, torch.randperm(3)] * _uniform(3, 0.6, 1.2).to(device)[:, None, None]
    if _chance(0.22):  # grey, and sometimes a negative
        grey = images.mean(1, keepdim=True)
        images = (1 - grey if _chance(0.23) else grey).expand(-1, 3, -1, -1)
    brightness = _uniform(count, -0.35, 0.25).exp().to(device)
    images = (images * brightness[:, None, None, None]).clamp(0, 1)
    if _chance(0.22):  # small, noisy files
        small = _SMALL_SIZES[int(torch.randint(len(_SMALL_SIZES), ()))]
        noise = _uniform(1, 0, 0.03) * torch.randn(count, 1, small, small)
        images = resize((resize(images, small) + noise.to(device)).clamp(0, 1), size)
    return images


def random_crops(count: int, least_area: float, *, turn: float, stretch: float) -> Tensor:
    """Return [count, 2, 3] affine maps to crops. `turn` is in radians, and `stretch` is a logarithm."""
    side = _uniform(count, least_area, 1).sqrt()
    ratio = _uniform(count, -stretch, stretch).exp()
    width, height = (side * ratio).clamp(max=1), (side / ratio).clamp(max=1)
    angle = _uniform(count, -turn, turn)
    across = [width * angle.cos(), -height * angle.sin(), _uniform(count, -1, 1) * (1 - width)]
    down = [width * angle.sin(), height * angle.cos(), _uniform(count, -1, 1) * (1 - height)]
    return torch.stack(across + down, 1).view(count, 2, 3)


def warp(images: Tensor, crops: Tensor, size: int) -> Tensor:
    """Return the crops of images, or of grids of tokens, at `size` a side."""
    grid = affine_grid(crops.to(images.device), [len(images), 1, size, size], align_corners=False)
    return grid_sample(images, grid, padding_mode="reflection", align_corners=False)


def resize(images: Tensor, size: int) -> Tensor:
    """Return square images at another size: bicubic with antialiasing, as two products, which any GPU has."""
    if images.shape[-1] == size:
        return images
    mix = _resizing_matrix(images.shape[-1], size).to(images.device)
    return (mix @ images @ mix.T).clamp(0, 1)


@cache
def _resizing_matrix(old: int, new: int) -> Tensor:
    return interpolate(torch.eye(old)[None, None], (new, old), mode="bicubic", antialias=True)[0, 0]


def _uniform(count: int, low: float, high: float) -> Tensor:
    return torch.empty(count).uniform_(low, high)


def _chance(probability: float) -> bool:
    return float(torch.rand(())) < probability
