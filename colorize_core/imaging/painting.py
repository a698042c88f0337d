"""Gives greys a colour: a*b* on sRGB grey, brought into the gamut at the same lightness."""

from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor

from . import lab

# Beyond this a* or b* the gamut's corners are too sharp for the table to keep L* within 0.5.
_LIMIT = 60
_SIDE, _LEVELS = 49, 256
_MIDDLE = torch.tensor((_SIDE - 1) / 2)
_WIDEST = 2**15 - 2  # that OpenCV's remap takes


def paint(grey: Tensor, ab: Tensor) -> Tensor:
    """sRGB (1, 3, H, W) from grey (1, 1, H, W) in 0..1."""
    y = lab.to_linear(grey)
    linear = lab.lab_to_linear(torch.cat([lab.luminance_to_lightness(y), ab], 1))
    return lab.from_linear(lab.fit_gamut(linear, y))


def paint_from_table(grey: Tensor, ab: Tensor) -> Tensor:
    """`paint` to 8-bit accuracy, several times as fast on a CPU."""
    if grey.device.type != "cpu" or max(grey.shape) > _WIDEST:
        return paint(grey, ab)
    x, y = torch.add(_MIDDLE, ab[0], alpha=(_SIDE - 1) / (2 * _LIMIT))
    y.add_(grey[0, 0].mul(_LEVELS - 1).round_(), alpha=_SIDE)
    # Four channels, since OpenCV has vector code for them and not for three.
    rgba = cv2.remap(
        _table(), x.numpy(), y.numpy(), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    cv2.add(rgba, cv2.cvtColor(grey[0, 0].numpy(), cv2.COLOR_GRAY2RGBA), rgba)
    rgb = torch.from_numpy(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)).permute(2, 0, 1)[None]
    if max(map(abs, ab.aminmax())) > _LIMIT:
        vivid = ab[0].abs().amax(0) > _LIMIT
        rgb[:, :, vivid] = paint(grey[:, :, None, vivid], ab[:, :, None, vivid])[:, :, 0]
    return rgb


@cache
def _table() -> np.ndarray:
    """What `paint` adds to a grey: a square of a* by b* for each level, one below the other."""
    steps = torch.linspace(-_LIMIT, _LIMIT, _SIDE)
    ab = torch.stack(torch.meshgrid(steps, steps, indexing="xy")).repeat(1, 1, 16, 1)
    table = torch.zeros(_LEVELS // 16, 16 * _SIDE, _SIDE, 4)
    for part, levels in zip(table, torch.linspace(0, 1, _LEVELS).split(16), strict=True):
        grey = levels.repeat_interleave(_SIDE)[:, None].expand(1, 1, -1, _SIDE)
        part[..., :3] = (paint(grey, ab) - grey)[0].permute(1, 2, 0)
    return table.flatten(0, 1).numpy()
