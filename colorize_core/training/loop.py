"""The resumable loop that trains one head, or the whole decoder through the general head."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor, nn
from tqdm import tqdm

from ..atomic import clear_partials, replacing
from ..errors import ColorizeError
from .batches import Loaded
from .distributed import ProcessGroup
from .monitor import log_step

_CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class Stage:
    name: str
    trained: nn.Module  # what the optimiser changes, and the checkpoint holds
    plan: Sequence[np.ndarray]  # the photos of each step
    load: Callable[[Sequence[np.ndarray], int], Iterable[Loaded]]
    loss: Callable[[Loaded], dict[str, Tensor]]
    optimiser: torch.optim.Optimizer
    validate: Callable[[], dict[str, float]]


class _Objective(nn.Module):
    """A stage's loss as a module, which is what DistributedDataParallel wraps."""

    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self.trained, self.forward = stage.trained, stage.loss


def run_stage(stage: Stage, folder: Path, seed: int, group: ProcessGroup) -> None:
    """Train through the stage's plan, carrying on from its checkpoint in `folder` if it has one."""
    checkpoint = folder / f"{stage.name}.safetensors"
    rates = [each["lr"] for each in stage.optimiser.param_groups]
    done = _restore(stage, checkpoint) if checkpoint.exists() else 0
    total, saved_at = len(stage.plan), time.monotonic()
    log_every = min(max(total // 50, 5), 200)
    shares = [group.share_of(photos) for photos in stage.plan[done:]]
    batches = stage.load([photos for photos, _ in shares], done)
    objective = group.synchronised(_Objective(stage))
    sums: Counter[str] = Counter()
    bar = tqdm(
        range(done, total),
        stage.name,
        total,
        initial=done,
        unit="batch",
        mininterval=1,
        disable=not group.leads,
    )
    for step, batch, (_, weight) in zip(bar, batches, shares, strict=True):
        torch.manual_seed(seed * 1_000_003 + step)  # so that a resumed run draws the same numbers
        for each, rate in zip(stage.optimiser.param_groups, rates, strict=True):
            each["lr"] = rate * _schedule(step, total)
        parts = _learn(stage, objective(batch), weight, group)
        _check_finite(parts.values(), stage, step, folder)
        del parts["gradient"]
        sums.update({"steps": 1, **parts})
        if not group.leads:
            continue

        last = step + 1 == total
        if last or (step + 1) % log_every == 0:
            steps = sums.pop("steps")
            entry = {name: value / steps for name, value in sums.items()}
            bar.set_postfix(loss=f"{sum(entry.values()):.3f}", refresh=False)
            held_out = stage.validate() if last or (step + 1) % (5 * log_every) == 0 else {}
            _check_finite(held_out.values(), stage, step, folder)
            log_step(folder, stage.name, step + 1, entry, held_out)
            sums.clear()
        if last or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            _save(stage, step + 1, checkpoint)
            saved_at = time.monotonic()


def _learn(
    stage: Stage, parts: dict[str, Tensor], weight: float, group: ProcessGroup
) -> dict[str, float]:
    """One step, from this process's losses. Returns the group's, and the size of its gradient."""
    losses = torch.stack(list(parts.values())) * weight
    stage.optimiser.zero_grad()
    (losses.sum() * group.size).backward()  # the weights are for a sum, and DDP takes a mean
    gradient = nn.utils.clip_grad_norm_(stage.trained.parameters(), 1.0)
    stage.optimiser.step()
    totals = group.total(losses.detach()).tolist()
    return dict(zip(parts, totals, strict=True)) | {"gradient": gradient.item()}


def _check_finite(values: Iterable[float], stage: Stage, step: int, folder: Path) -> None:
    if not all(map(math.isfinite, values)):
        raise ColorizeError(
            f"The loss stopped being a number at step {step + 1} of '{stage.name}'. The last good "
            f"checkpoint stays in {folder}. Train again with a lower --learning-rate."
        )


def _schedule(step: int, total: int) -> float:
    """Warm up, hold, then fall to nothing over the last 60%."""
    return min(1, (step + 1) / min(60, 1 + total / 10), (total - step) / (0.6 * total))


def _save(stage: Stage, steps: int, path: Path) -> None:
    tensors = {"steps": torch.tensor(steps), **stage.trained.state_dict(prefix="model/")}
    for index, state in stage.optimiser.state_dict()["state"].items():
        tensors |= {
            f"optimiser/{index}/{key}": torch.as_tensor(value) for key, value in state.items()
        }
    clear_partials([path])
    with replacing(path) as partial:
        partial.write_bytes(save({name: t.cpu().contiguous() for name, t in tensors.items()}))


def _restore(stage: Stage, path: Path) -> int:
    # Not memory-mapped, since Windows could then not replace the file.
    tensors = load(path.read_bytes())
    model: dict[str, Tensor] = {}
    state: dict[int, dict[str, Tensor]] = {}
    for name, tensor in tensors.items():
        match name.split("/"):
            case ["model", key]:
                model[key] = tensor
            case ["optimiser", index, key]:
                state.setdefault(int(index), {})[key] = tensor
    stage.trained.load_state_dict(model)
    stage.optimiser.load_state_dict(stage.optimiser.state_dict() | {"state": state})
    return int(tensors["steps"])
