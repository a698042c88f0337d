"""Kernel regression on the hint embedding: what a colour known at one place says of the others."""

import math

import torch
from torch import Tensor

# The embedding is trained with these weights on position and lightness, and this noise.
_POSITION, _LIGHTNESS = 0.9, 0.8
NOISE = 0.03


def coordinates(embedding: Tensor, lightness: Tensor) -> Tensor:
    """An embedding (B, C, H, W) and lightness in 0..1 to points (B, H * W, C + 3)."""
    height, width = lightness.shape[2:]
    step = _POSITION / (height * width) ** 0.5
    axes = (torch.arange(side, device=lightness.device) * step for side in (height, width))
    position = torch.stack(torch.meshgrid(*axes, indexing="ij")).expand(len(lightness), -1, -1, -1)
    return torch.cat([embedding, position, lightness * _LIGHTNESS], 1).flatten(2).mT


def affinity(points: Tensor, others: Tensor) -> Tensor:
    """(B, N, C) and (B, M, C) to (B, N, M), from 1 (the same colour) down to 0 (unrelated)."""
    squares = points.square().sum(2)[:, :, None] + others.square().sum(2)[:, None]
    # The floor keeps the root's gradient finite.
    distances = squares.baddbmm_(points, others.mT, alpha=-2).clamp_(min=1e-4).sqrt_()
    return distances.mul(-math.log2(math.e)).exp2_()  # on a CPU, exp2 is quicker than exp


def regress(points: Tensor, known: Tensor, values: Tensor, noise: Tensor | float = NOISE) -> Tensor:
    """Estimate at `points` the `values` (B, M, V) seen at `known`; far from all of them it is 0."""
    gram = affinity(known, known) + torch.eye(known.shape[1], device=known.device) * noise
    # Solved on the CPU: the system is small, and not every accelerator has a solver.
    weights = torch.linalg.solve(gram.cpu(), values.cpu()).to(values.device)
    return torch.cat([affinity(part, known) @ weights for part in points.split(2048, 1)], 1)
