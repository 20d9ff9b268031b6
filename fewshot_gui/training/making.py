"""Making a head for a frozen trunk, or a trunk and its head together, from folders of class folders."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn

from fewshot_gui.backbones import WORDS_MODEL, Model, Trained, load_model
from fewshot_gui.backbones.card import CONV4, PIXELS, SMALL_SIZES, Card
from fewshot_gui.backbones.gpu import GPU_ERRORS, cause_of, find_gpu, free_gpu_memory
from fewshot_gui.backbones.torch_trunk import Trunk, build_trunk
from fewshot_gui.errors import FewshotError
from fewshot_gui.methods import Inputs, dump_method, load_method, method_card
from fewshot_gui.methods.contract import Method
from fewshot_gui.methods.head import Head
from fewshot_gui.methods.weights import PRESENCE, start_of_training
from fewshot_gui.training.calibrating import calibrate, fit_corrections
from fewshot_gui.training.datasets import Dataset, read_dataset, read_pixels
from fewshot_gui.training.episodic import Encoder, EpisodeRecipe, Mirrors, Pool, train_head
from fewshot_gui.training.loop import Run
from fewshot_gui.training.meta_training import meta_train
from fewshot_gui.training.presence_tasks import read_mosaics, training_folders
from fewshot_gui.training.presence_training import train_presence
from fewshot_gui.training.words_training import read_named, train_words

_CONV4_SIZE = 64
_END_TO_END = EpisodeRecipe(shots=(1, 2, 5), queries=3, rate=3e-3)
_CALIBRATION_TASKS = 300
_TASKS_PER_EPISODE, _MOST_TASKS = 8, 4600
_CALIBRATION_IMAGES = 2000  # of a set
_PRETRAINED_PACE = 0.1  # of the rate, for a trunk that has much to lose


def untrained(trunk: str, size: int) -> Model:
    """Return a model with no training: a Conv-4 with random weights, or bare pixels."""
    if size not in SMALL_SIZES:
        raise FewshotError(
            f"A Conv-4 takes a size from {SMALL_SIZES[0]} to {SMALL_SIZES[-1]} px, not {size}."
        )
    return Model(CONV4, Card(f"A Conv-4 at {size} px", trunk, size, ()))


def conv4_for(method: str, size: int) -> Model:
    """Return a new Conv-4, or pixels for a method that adapts a whole Conv-4 inside its head."""
    return untrained(PIXELS if method_card(method).whole else CONV4, size)


def starting_model(name: str, method: str, size: int | None) -> Model:
    """Return the model that `fewshot train` begins with."""
    if name == CONV4:
        return conv4_for(method, size or _CONV4_SIZE)
    return load_model(name).resized(size) if size else load_model(name)


def on_frozen_trunk(model: Model, name: str, folders: Sequence[Path], hold_out: float, run: Run) -> Trained:
    """Return a method's trained head. `hold_out` is the share of classes to validate on."""
    method = _build(model, name, Inputs.FOLDER)
    default_method = load_method(model, "prototypical")
    datasets = [read_dataset(model, path, run.report, crops=default_method.uses_crops) for path in folders]
    if not isinstance(method, Head):
        pools = [Pool.of(dataset.embeddings, dataset.labels, dataset.crops) for dataset in datasets]
        kept, held = ([_as_dataset(pool) for pool in side] for side in _hold_out(pools, hold_out, run))
        method = start_of_training(model, name)
        meta_train(method, kept if held else datasets, held, run)
        calibrate(method, datasets, Run(run.steps, "Calibrating", run.report))
        fit_corrections(
            method, datasets, Run(min(_TASKS_PER_EPISODE * run.steps, _MOST_TASKS), "Correcting", run.report)
        )
        return Trained(model, name, dump_method(method))

    # Every head shares the space of the default method, so that they can be compared.
    method.get_submodule("space").load_state_dict(default_method.get_submodule("space").state_dict())
    trainable = {parameter for parameter in method.parameters() if parameter.requires_grad}
    if trainable - set(method.calibration()):
        points = [
            Pool.of(method.prepare(data.embeddings, data.crops).points, data.labels) for data in datasets
        ]
        train_head(method, Mirrors(), *_hold_out(points, hold_out, run), EpisodeRecipe(), run)
    _calibrate(method, datasets, run)
    return Trained(model, name, dump_method(method))


def beside_a_method(model: Model, name: str, folders: Sequence[Path], hold_out: float, run: Run) -> Trained:
    """Return a trained head for presence or for words. The last sets are held out whole."""
    kept = len(folders) - min(round(hold_out * len(folders)), len(folders) - 1)
    head: nn.Module
    if name == PRESENCE:
        mosaics = [read_mosaics(model, folder, run.report) for folder in folders]
        taught, held = (training_folders(model, side) for side in (mosaics[:kept], mosaics[kept:]))
        head = train_presence(taught, held, run)
    elif model.reads_words:
        method = load_method(model)
        sets = [read_named(model, method, folder, run.report) for folder in folders]
        head = train_words(method, sets[:kept], sets[kept:], run)
    else:
        raise FewshotError(f"The model {model.name} cannot read words. Add --model {WORDS_MODEL}.")
    return Trained(model, name, save(head.state_dict()))


def end_to_end(model: Model, name: str, folders: Sequence[Path], hold_out: float, run: Run) -> Trained:
    """Return a trunk and a head that were trained together."""
    if model.trunk.is_dinov2:
        raise FewshotError(
            f"{model.name} cannot be trained end to end. Use conv4 or a timm model, or --distil."
        )
    pools = [Pool.of(*read_pixels(model, folder, run.report)) for folder in folders]
    kept, held = _hold_out(pools, hold_out, run)
    head, trunk = train_together(model, name, kept, held, _END_TO_END, run)
    return finish(model, name, head, trunk, held or kept, run)


def train_together(
    model: Model, name: str, pools: Sequence[Pool], held_out: Sequence[Pool], recipe: EpisodeRecipe, run: Run
) -> tuple[Head, Trunk]:
    """Return a head and a trunk, trained on episodes of pixels and not yet calibrated.

    They are trained on the GPU, if there is one. If that fails, the CPU goes on from the last checkpoint.
    """
    gpu = find_gpu()
    if gpu:
        try:
            return _train_together_on(gpu, model, name, pools, held_out, recipe, run)
        except GPU_ERRORS as error:
            run.tell(f"The GPU failed ({cause_of(error)}), so training goes on with the CPU.")
        run.accuracies.clear()
        free_gpu_memory()
    return _train_together_on("cpu", model, name, pools, held_out, recipe, run)


def _train_together_on(
    device: str,
    model: Model,
    name: str,
    pools: Sequence[Pool],
    held_out: Sequence[Pool],
    recipe: EpisodeRecipe,
    run: Run,
) -> tuple[Head, Trunk]:
    whole = model.card.trunk == PIXELS and method_card(name).whole
    head = _build(model, name, Inputs.PIXELS if whole else Inputs.TRUNK)
    assert isinstance(head, Head)
    if not (whole or head.teaches_trunk):
        raise FewshotError(f"{name} trains only the network that it adapts. Use conv4, or a frozen trunk.")
    trunk = build_trunk(model, run.report).requires_grad_()
    if model.card.trunk not in (CONV4, PIXELS):
        recipe = replace(recipe, rate=recipe.rate * _PRETRAINED_PACE)
    train_head(head, Encoder(trunk, device), pools, held_out, recipe, run, device)
    return head, trunk.requires_grad_(False)


def finish(model: Model, name: str, head: Head, trunk: Trunk, pools: Sequence[Pool], run: Run) -> Trained:
    """Return the trained model, calibrated on `pools`. Ideally they hold classes that it has not learned."""
    datasets = []
    for pool in pools:
        few = Pool(pool.inputs, [rows[:100] for rows in pool.classes])
        enough = np.searchsorted(np.cumsum([len(rows) for rows in few.classes]), _CALIBRATION_IMAGES)
        sample = _as_dataset(Pool(few.inputs, few.classes[: int(enough) + 1]))
        embeddings = torch.cat([trunk(pixels) for pixels in sample.embeddings.split(32)])
        datasets.append(replace(sample, embeddings=embeddings))
    _calibrate(head, datasets, run)
    weights = {key: tensor.contiguous() for key, tensor in trunk.network.state_dict().items()}
    return Trained(model, name, dump_method(head), save(weights) if weights else None)


def _build(model: Model, name: str, inputs: Inputs) -> Method:
    torch.default_generator.manual_seed(0)
    return method_card(name).build(model.parts, inputs)


def _calibrate(head: Head, datasets: Sequence[Dataset], run: Run) -> None:
    calibrate(head, datasets, Run(min(run.steps, _CALIBRATION_TASKS), "Calibrating", run.report))


def _hold_out(pools: Sequence[Pool], share: float, run: Run) -> tuple[list[Pool], list[Pool]]:
    """Return the classes to train on, and those to validate on. Either side of a set needs two."""
    kept, held = [], []
    for pool in pools:
        count = min(max(2, round(share * len(pool.classes))), len(pool.classes) - 2) if share else 0
        if count < 2:
            kept.append(pool)
            continue
        classes = [pool.classes[index] for index in np.random.default_rng(0).permutation(len(pool.classes))]
        kept.append(replace(pool, classes=classes[count:]))
        held.append(replace(pool, classes=classes[:count]))
    if share and not held:
        run.tell("No set has four classes, so none can be held out, and the training goes unchecked.")
    return kept, held


def _as_dataset(pool: Pool) -> Dataset:
    sizes: Tensor = torch.tensor([len(rows) for rows in pool.classes])
    return Dataset("", pool.inputs[torch.cat(list(pool.classes))], torch.repeat_interleave(sizes), pool.crops)
