"""Muon (Jordan et al. 2024), which learns more than Adam from the few passes that a CPU affords.

timm's and torch's always work in bfloat16, which takes seconds a step on a CPU without it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from timm.optim.muon import zeropower_via_newtonschulz
from torch import nn

from ..devices import fast_dtype

_MOMENTUM, _WEIGHT_DECAY, _ROUNDS = 0.95, 0.08, 5
_COEFFICIENTS = 3.4445, -4.775, 2.0315  # of the Newton-Schulz iteration


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for the matrices; the other parameters are left to AdamW."""

    def __init__(self, parameters: Iterable[nn.Parameter], rate: float) -> None:
        matrices: list[nn.Parameter] = []
        others: list[nn.Parameter] = []
        for each in parameters:
            (matrices if each.ndim > 1 and min(each.shape[:2]) >= 32 else others).append(each)
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others, "lr": rate / 2}]
        super().__init__(groups, rate, betas=(0.9, 0.95), weight_decay=0)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        rate = self.param_groups[0]["lr"]
        for matrix in self.param_groups[0]["params"]:
            if not (state := self.state[matrix]):
                # AdamW expects a step in every state that it loads.
                state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(matrix)}
            momentum = state["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
            update = zeropower_via_newtonschulz(
                matrix.grad.lerp(momentum, _MOMENTUM).flatten(1),
                _ROUNDS,
                [_COEFFICIENTS],
                dtype=fast_dtype(matrix.device),
            )
            matrix.mul_(1 - rate * _WEIGHT_DECAY)
            # Scaled to the size of Adam's updates, so that the two can share a rate.
            matrix.sub_(update.reshape(matrix.shape), alpha=rate * 0.2 * max(update.shape) ** 0.5)
            matrix.grad = None  # so that AdamW passes over it
        return super().step(closure)
