"""Enlarges colour along a photo's own edges: locally, a*b* is a linear function of its grey."""

import torch
from torch import Tensor

from .filters import blur, slope

# The edges of the photo that colour follows: within this many working pixels, above this contrast.
_EDGE_SIGMA, _EDGE_NOISE = 1.0, 0.04


def fit_lines(ab: Tensor, guide: Tensor) -> Tensor:
    """Slopes and offsets (1, 4, h, w) of a*b* as a function of grey, exact at the working size."""
    slopes = blur(slope(ab, guide, _EDGE_SIGMA, _EDGE_NOISE), _EDGE_SIGMA * 0.7)
    return torch.cat([slopes, ab - slopes * guide], 1)


def follow_lines(lines: Tensor, grey: Tensor) -> Tensor:
    return torch.addcmul(lines[:, 2:4], lines[:, :2], grey)
