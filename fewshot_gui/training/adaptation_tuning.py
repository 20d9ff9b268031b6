"""Tuning low-rank adapters (Hu et al. 2021) in a trunk, under a head that starts from the prototypes."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn.functional import affine_grid, cross_entropy, grid_sample, normalize, one_hot

from fewshot_gui.backbones import Model
from fewshot_gui.backbones.gpu import GPU_ERRORS, cause_of, find_gpu, free_gpu_memory, run_on
from fewshot_gui.backbones.torch_trunk import TokenTrunk, build_trunk
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage
from fewshot_gui.parallel import usable_cores
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.training.adaptation_recipe import AdaptationRecipe
from fewshot_gui.training.orientation import ORIENTATIONS, turn, turnable_classes

_ADAPTED = "attn.qkv", "mlp.fc1"
_SHARPNESS = 12.0
_MOST_TURNED = 600  # examples, to find out whether they may be
_INT8_GAIN = 1.5  # how much faster than float a processor reads

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TuningImages:
    """The images that the adapters learn from."""

    pixels: Tensor  # [N, size, size, 3] uint8
    embeddings: Tensor  # [N, D], before adapting
    labels: Tensor  # [N] int64
    given: Tensor  # [N] bool: by a person, and not guessed


@dataclass(frozen=True)
class TuningPace:
    """Rough seconds on this machine."""

    step: float  # of training
    loading: float  # an image
    reading: float  # an image


class _AdaptedLinear(nn.Module):
    def __init__(self, layer: nn.Linear, rank: int, random: torch.Generator) -> None:
        super().__init__()
        self.layer = layer
        self.down = nn.Parameter(
            torch.randn(rank, layer.in_features, generator=random) / layer.in_features**0.5
        )
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        flat = x.flatten(0, 1).to(self.layer.weight.dtype)
        adapted: Tensor = self.layer(flat).addmm_(flat @ self.down.T, self.up.T.to(flat.dtype))
        return adapted.view(*x.shape[:2], -1)


class _AdaptedTrunk(nn.Module):
    """A frozen trunk with new adapters. It changes the trunk in place."""

    def __init__(self, trunk: TokenTrunk, rank: int, random: torch.Generator, device: str) -> None:
        super().__init__()
        self.trunk, self._adapters = trunk, dict[str, _AdaptedLinear]()
        self._in_bfloat16 = device == "cpu" and has_bfloat16()
        for name, layer in list(trunk.network.named_modules()):
            if self._in_bfloat16 and isinstance(layer, nn.Linear):
                layer.bfloat16()
            if self._in_bfloat16 and hasattr(layer, "fused_attn"):
                layer.fused_attn = False  # its backward pass is three times slower in bfloat16
            if name.endswith(_ADAPTED):
                self._adapters[name] = _AdaptedLinear(layer, rank, random)
                trunk.network.set_submodule(name, self._adapters[name])
        self.to(device)

    def forward(self, crops: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self._in_bfloat16):
            tokens = self.trunk.tokens(crops)
        return self.trunk.pool({block: values.float() for block, values in tokens.items()})

    def dump(self, trunk_name: str) -> bytes:
        factors = {
            f"{name}.{part}": getattr(adapter, part).detach().cpu()
            for name, adapter in self._adapters.items()
            for part in ("down", "up")
        }
        if not all(factor.isfinite().all() for factor in factors.values()):
            raise FewshotError("Adapting did not converge, so nothing was changed.")
        return save(factors, {"trunk": trunk_name})


class _CosineHead(nn.Module):
    """A cosine classifier. It centres each batch, since crops and tuning both shift the embeddings."""

    scale: Tensor

    def __init__(self, images: TuningImages, parts: int) -> None:
        super().__init__()
        embeddings = images.embeddings.float().unflatten(1, (parts, -1))
        self.register_buffer("scale", (embeddings.var(0) + 1e-12) ** -0.25)
        self.prototypes = nn.Parameter(normalize(one_hot(images.labels).float().T @ self._unit(embeddings)))

    def forward(self, embeddings: Tensor) -> Tensor:
        return (
            _SHARPNESS * self._unit(embeddings.unflatten(1, self.scale.shape)) @ normalize(self.prototypes).T
        )

    def _unit(self, embeddings: Tensor) -> Tensor:
        return normalize(normalize((embeddings - embeddings.mean(0)) * self.scale, dim=2).flatten(1))


def has_bfloat16() -> bool:
    """Return whether the processor has bfloat16, which is over twice as fast. Older torch cannot say."""
    return bool(hasattr(torch.cpu, "get_capabilities") and torch.cpu.get_capabilities().get("avx512_bf16"))


def tune(model: Model, images: TuningImages, recipe: AdaptationRecipe, report: Report) -> bytes:
    """Return tuned adapters, as `Model.adapted` takes them. If a GPU fails, the CPU starts again."""
    task = "Training"
    gpu = find_gpu()
    if gpu:
        try:
            if _is_faster(gpu, model, recipe, report):
                return _tune_on(gpu, model, images, recipe, task, report)
        except GPU_ERRORS as error:
            _log.warning("The GPU failed (%s), so adapting goes on with the CPU.", cause_of(error))
            task = f"The GPU failed ({cause_of(error)}), so training on the CPU"
        free_gpu_memory()  # only now, because a traceback would hold the tensors
    return _tune_on("cpu", model, images, recipe, task, report)


def _tune_on(
    device: str, model: Model, images: TuningImages, recipe: AdaptationRecipe, task: str, report: Report
) -> bytes:
    random = torch.Generator().manual_seed(0)
    trunk, size = _small_trunk(model, recipe, report)
    adapted = run_on(device, lambda: _AdaptedTrunk(trunk, recipe.rank, random, device))
    network = nn.Sequential(adapted, run_on(device, lambda: _CosineHead(images, len(model.parts)).to(device)))
    steps = recipe.steps_for(int(images.given.sum()))
    optimiser = torch.optim.Adam([weight for weight in network.parameters() if weight.requires_grad])
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, steps, pct_start=0.15, div_factor=4, cycle_momentum=False
    )

    def learn(crops: Tensor, labels: Tensor) -> None:
        optimiser.zero_grad()
        cross_entropy(network(crops.to(device)), labels.to(device), label_smoothing=0.1).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()

    def embed(crops: Tensor) -> Tensor:
        report(Progress(task, 0, steps, "step"))
        embeddings: Tensor = run_on(device, lambda: torch.no_grad()(adapted)(crops.to(device)).cpu())
        return embeddings

    may_turn = _turnable_classes(images, embed, size, random)
    for step, batch in enumerate(islice(_batches(images, may_turn, recipe, size, random), steps)):
        report(Progress(task, step, steps, "step"))
        run_on(device, partial(learn, *batch))  # a step at a time, so that reading gets its turns
    return run_on(device, partial(adapted.dump, model.card.trunk))


def _turnable_classes(
    images: TuningImages, embed: Callable[[Tensor], Tensor], size: int, random: torch.Generator
) -> Tensor:
    """Return a [C] mask of the classes whose images may be turned and mirrored."""
    rows = torch.randperm(len(images.labels), generator=random)
    rows = rows[images.given[rows]][:_MOST_TURNED]
    upright, turned = [], []
    for some in rows.split(32):
        crops = _crops(images.pixels[some], size, random)
        upright.append(embed(crops))
        turned.append(embed(turn(crops, torch.randint(1, ORIENTATIONS, [len(some)], generator=random))))
    ways = int(images.labels.max()) + 1
    return turnable_classes(torch.cat(upright), torch.cat(turned), images.labels[rows], ways)


def _batches(
    images: TuningImages, may_turn: Tensor, recipe: AdaptationRecipe, size: int, random: torch.Generator
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield batches of crops and their labels, without end."""
    guessed_share = min(recipe.guessed_share, 1 - float(images.given.float().mean()))
    weights = torch.zeros(len(images.labels))
    for rows, share in ((images.given, 1 - guessed_share), (~images.given, guessed_share)):
        labels = images.labels[rows]  # within each share, small classes are drawn more often
        weights[rows] = share * normalize(labels.bincount()[labels] ** -0.5, p=1, dim=0)
    may_repeat = len(weights) < 2 * recipe.batch
    while True:
        rows = torch.multinomial(weights, recipe.batch, may_repeat, generator=random)
        labels = images.labels[rows]
        orientations = torch.randint(ORIENTATIONS, labels.shape, generator=random).where(may_turn[labels], 0)
        yield turn(_crops(images.pixels[rows], size, random), orientations), labels


def _crops(pixels: Tensor, size: int, random: torch.Generator) -> Tensor:
    """Return crops that are zoomed, shifted, tilted and lit a little."""
    zoom, stretch, tilt, across, down, light, contrast = torch.rand(7, len(pixels), generator=random) * 2 - 1
    zoom = 0.85 + 0.15 * zoom
    stretch = (0.08 * stretch).exp()
    width, height = zoom * stretch, zoom / stretch
    cosine, sine = (0.15 * tilt).cos(), (0.15 * tilt).sin()
    room = 1.05 - zoom
    first_row = width * cosine, -height * sine, room * across
    second_row = width * sine, height * cosine, room * down
    maps = torch.stack([*first_row, *second_row], 1).view(-1, 2, 3)
    grid = affine_grid(maps, [len(pixels), 3, size, size], align_corners=False)
    planes = pixels.permute(0, 3, 1, 2).float()
    planes = grid_sample(planes, grid, "bilinear", "reflection", align_corners=False)

    mean = planes.mean((1, 2, 3), keepdim=True)
    contrast = 1 + 0.15 * contrast.view(-1, 1, 1, 1)
    light = 1 + 0.15 * light.view(-1, 1, 1, 1)
    return torch.clamp((planes - mean) * contrast + mean * light, 0, 255).permute(0, 2, 3, 1)


def measure_pace(model: Model, recipe: AdaptationRecipe, files: Sequence[Path]) -> TuningPace:
    """Return rough timings of the faster device, from a few images."""
    paces, gpu = [_pace_on("cpu", model, recipe, files)], find_gpu()
    if gpu:
        with suppress(*GPU_ERRORS):
            paces.append(run_on(gpu, partial(_pace_on, gpu, model, recipe, files)))
    return min(paces, key=lambda pace: pace.step)


def _is_faster(gpu: str, model: Model, recipe: AdaptationRecipe, report: Report) -> bool:
    """Return whether a step of training takes less time on the GPU than on the CPU."""
    model.fetch_weights(report)
    on_gpu = run_on(gpu, partial(_pace_on, gpu, model, recipe, []))
    return on_gpu.step < _pace_on("cpu", model, recipe, []).step


def _pace_on(device: str, model: Model, recipe: AdaptationRecipe, files: Sequence[Path]) -> TuningPace:
    """Return the timings of one device. A step takes two and a half times its forward pass."""
    trunk, size = _small_trunk(model, recipe, ignore)
    count = 8 if device == "cpu" else recipe.batch  # a GPU takes about as long for a few as for a batch
    crops = torch.zeros(count, size, size, 3, device=device)
    in_float = _seconds_each(trunk.to(device), crops)
    in_training = _seconds_each(_AdaptedTrunk(trunk, recipe.rank, torch.Generator(), device), crops)
    start = time.perf_counter()
    for file in files[:4]:
        with suppress(UnreadableImage):
            model.decode(file)
    loading = (time.perf_counter() - start) / max(len(files[:4]), 1)
    reading = in_float * (model.card.size / size) ** 2 / _INT8_GAIN + loading / usable_cores()
    return TuningPace(2.5 * in_training * recipe.batch, loading, reading)


@torch.no_grad()
def _seconds_each(network: Callable[[Tensor], Tensor], crops: Tensor) -> float:
    network(crops).cpu()
    start = time.perf_counter()
    network(crops).cpu()
    return (time.perf_counter() - start) / len(crops)


def _small_trunk(model: Model, recipe: AdaptationRecipe, report: Report) -> tuple[TokenTrunk, int]:
    size = min(recipe.size, model.card.size)
    trunk = build_trunk(model.resized(size), report)
    assert isinstance(trunk, TokenTrunk)
    return trunk, size
