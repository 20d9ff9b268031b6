"""The outer loop of all meta-training: Adam, checks along the way, and resuming after an interruption."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from fewshot_gui.backbones.storage import write_whole
from fewshot_gui.progress import Progress, Report, ignore

Batch = TypeVar("Batch")

CHECKS = 5
_SAVE_EVERY = 15.0  # seconds
_WARM_UP = 0.03  # of the steps


@dataclass
class Run:
    """The length of one training run, with its progress callbacks and its checkpoint."""

    steps: int
    task: str = "Training"
    report: Report = ignore
    tell: Callable[[str], None] = lambda _: None
    checkpoint: Path | None = None
    accuracies: list[float] = field(default_factory=list)
    """On held-out classes, in percent, at even intervals."""


def optimise(
    network: nn.Module,
    rates: dict[nn.Parameter, float],
    batches: Iterator[Batch],
    loss: Callable[[Batch], Tensor],
    run: Run,
    *,
    validate: Callable[[], float] | None = None,
    warm_up: bool = False,
) -> None:
    """Take one step a batch. The batches must be the same every time, since resuming skips the first ones."""
    groups = [
        {"params": [parameter for parameter in rates if rates[parameter] == rate], "lr": rate}
        for rate in sorted(set(rates.values()))
    ]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
    first = _resume(network, optimiser, run)
    saved = time.monotonic()
    for step, batch in enumerate(islice(batches, first, run.steps), first):
        torch.default_generator.manual_seed(step)
        pace = min(1, 1.5 * (1 - step / run.steps))
        if warm_up:
            pace = min(pace, (step + 1) / (_WARM_UP * run.steps))
        for group in optimiser.param_groups:
            group["lr"] = pace * rates[group["params"][0]]
        network.train().zero_grad()
        loss(batch).backward()
        if torch.nn.utils.clip_grad_norm_(rates, 1.0).isfinite():
            optimiser.step()
        network.eval()

        due = (step + 1) * CHECKS // run.steps > step * CHECKS // run.steps
        if due and validate:
            with torch.no_grad():
                run.accuracies.append(validate())
            run.tell(f"Episode {step + 1:,}: {run.accuracies[-1]:.1f}% right on held-out classes")
        if due or time.monotonic() > saved + _SAVE_EVERY:
            _save(network, optimiser, run, step + 1)
            saved = time.monotonic()
        run.report(Progress(run.task, step + 1, run.steps, "episode"))
    network.eval()


def _save(network: nn.Module, optimiser: torch.optim.Optimizer, run: Run, done: int) -> None:
    if not run.checkpoint:
        return
    state = {f"network/{name}": tensor.contiguous() for name, tensor in network.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        state |= {f"adam/{index}/{name}": tensor.contiguous() for name, tensor in moments.items()}
    state |= {"done": torch.tensor(done), "accuracies": torch.tensor(run.accuracies, dtype=torch.float64)}
    with suppress(OSError):  # a full disk should cost the chance to resume, and not the training
        write_whole(run.checkpoint, save(state))


def _resume(network: nn.Module, optimiser: torch.optim.Optimizer, run: Run) -> int:
    """Load the checkpoint, and return the number of steps that are done."""
    try:
        state = load_file(run.checkpoint) if run.checkpoint else {}
    except (OSError, SafetensorError):
        return 0
    if not state:
        return 0
    network.load_state_dict({name: state[f"network/{name}"] for name in network.state_dict()})
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    for key, stored in state.items():
        if key.startswith("adam/"):
            _, index, name = key.split("/")
            parameter = parameters[int(index)]
            # Fused Adam takes the moments to lie in memory as their parameter does.
            moment = (
                stored.to(parameter.device, copy=True)
                if name == "step"
                else torch.empty_like(parameter).copy_(stored)
            )
            optimiser.state[parameter][name] = moment
    run.accuracies[:] = state["accuracies"].tolist()
    run.tell(f"Resuming after episode {int(state['done']):,}")
    return int(state["done"])
