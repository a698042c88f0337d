"""The contrast stretch that lets the networks see a faded print as a fresh one."""

import torch
from torch import Tensor

_BLACK, _WHITE = 3.0, 92.0
_MAX_GAIN = 3.0


def stretch(lightness: Tensor, whole: Tensor | None = None) -> Tensor:
    """L* (B, 1, H, W) to the networks' input in 0..1. Full-range photos are only divided by 100.

    A crop is stretched as its `whole` photo is. By its own range, a forehead would be burnt white.
    """
    whole = lightness if whole is None else whole
    height, width = whole.shape[2:]
    # A mount or a black film edge says nothing about the picture's own range.
    inner = whole[..., height // 12 : height - height // 12, width // 12 : width - width // 12]
    levels = torch.tensor([0.005, 0.995], device=lightness.device)
    low, high = inner[..., ::3, ::3].flatten(1).quantile(levels, dim=1).view(2, -1, 1, 1, 1)
    black, white = low.clamp(max=_BLACK), high.clamp(min=_WHITE)
    gain = ((white - black) / (high - low).clamp(min=1e-3)).clamp(max=_MAX_GAIN)
    return (((lightness - (low + high) / 2) * gain + (black + white) / 2) / 100).clamp(0, 1)
