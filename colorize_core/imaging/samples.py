"""Between stored (H, W, C) samples and float planes, for strips of a full-size picture.

On a CPU, OpenCV does these steps five to ten times as fast as torch.
"""

import cv2
import numpy as np
import torch
from torch import Tensor

from . import lab

WHITES = {torch.bool: 1, torch.uint8: 255, torch.uint16: 65535}
# What each level of red, green and blue adds to the luminance.
_LUMINANCES = (lab.LUMINANCE.T * lab.to_linear(torch.arange(256) / 255)).float().numpy()


def _scaled(values: Tensor, stored: torch.dtype) -> Tensor:
    """Floats that were samples of type `stored`, to 0..1 in place."""
    return values.div_(WHITES[stored]) if stored in WHITES else values.clamp_(0, 1)


def to_levels(samples: Tensor) -> Tensor:
    """Floats in 0..255, for taking means; overshoot is cut off.

    A picture that was 8 bits comes out exactly the same from any type. That matters, since the
    encoder's own rounding would turn a difference in the last bit into a slightly other colour.
    """
    if samples.is_floating_point():
        return samples.float().clamp(0, 1).mul_(255)
    white = WHITES[samples.dtype]
    return samples.float() if white == 255 else samples.float().div_(white / 255)


def to_planes(samples: Tensor) -> Tensor:
    """(1, C, H, W) in 0..1; a copy."""
    planes = samples.permute(2, 0, 1)[None]
    planes = planes.to(torch.float32, memory_format=torch.contiguous_format, copy=True)
    return _scaled(planes, samples.dtype)


def to_grey(samples: Tensor, colors: int) -> Tensor:
    """(1, 1, H, W): `lab.grey_of` the first `colors` channels."""
    if samples.is_cpu and samples.dtype in (torch.uint8, torch.uint16, torch.float32):
        planes = cv2.split(samples.contiguous().numpy())[:colors]
        if all(np.array_equal(planes[0], other) for other in planes[1:]):
            return _scaled(torch.from_numpy(planes[0]).float(), samples.dtype)[None, None]
        if samples.dtype == torch.uint8:
            red, green, blue = map(torch.from_numpy, map(cv2.LUT, planes, _LUMINANCES))
            return lab.from_linear(red.add_(green).add_(blue))[None, None]
    return lab.grey_of(to_planes(samples[..., :colors]))


def store(planes: Tensor, samples: Tensor) -> None:
    """Write (1, C, H, W) in 0..1, which it may change, into contiguous `samples`."""
    pixels = planes[0].permute(1, 2, 0)
    if samples.is_cpu and samples.dtype == torch.uint8:
        cv2.convertScaleAbs(pixels.contiguous().numpy(), samples.numpy(), 255)
    elif white := WHITES.get(samples.dtype):
        samples.copy_(pixels.clamp_(0, 1).mul_(white).round_())
    else:
        samples.copy_(pixels.clamp_(0, 1))
