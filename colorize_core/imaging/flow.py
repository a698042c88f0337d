"""Optical flow between small frames, blind to the brightness flicker of old film."""

import cv2
import numpy as np
import torch
from torch import Tensor

from .filters import Size, size_of
from .masks import Place, value_at

# DIS flow needs a few patches each way.
_SMALLEST_SIDE = 32


def levelled(lightness: Tensor, size: Size) -> np.ndarray:
    """L* as 8 bits of a fixed mean and contrast. A flat frame stays flat."""
    height, width = (max(side, _SMALLEST_SIDE) for side in size)
    small = cv2.resize(lightness[0, 0].numpy(), (width, height), interpolation=cv2.INTER_AREA)
    return ((small - small.mean()) * (50 / max(small.std(), 3)) + 128).clip(0, 255).astype(np.uint8)


def find_flow(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """For each pixel of `here`, the step (x, y) to the same point in `there`."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    finder.setFinestScale(1)
    return finder.calc(here, there, None)  # type: ignore[call-overload]


def warp(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """`image` (HW or HWC, of any size) as seen from the frame where `flow` starts."""
    height, width = image.shape[:2]
    if flow.shape[:2] != (height, width):
        scale = np.array([width / flow.shape[1], height / flow.shape[0]], np.float32)
        flow = cv2.resize(flow, (width, height)) * scale
    x = flow[..., 0] + np.arange(width, dtype=np.float32)
    y = flow[..., 1] + np.arange(height, dtype=np.float32)[:, None]
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def follow(image: Tensor, source: Tensor, target: Tensor) -> Tensor:
    """Move `image` (1, C, h, w), which lies on the L* `source`, to where it is in `target`."""
    here, there = (levelled(lightness, size_of(target)) for lightness in (target, source))
    return to_tensor(np.atleast_3d(warp(to_array(image), find_flow(here, there))))


def follow_place(place: Place, source: Tensor, target: Tensor) -> Place:
    """Where a place on the L* `source` is in `target`."""
    flow = find_flow(*(levelled(lightness, size_of(target)) for lightness in (source, target)))
    step = value_at(to_tensor(flow)[0], place) / torch.tensor(flow.shape[1::-1])
    x, y = (torch.tensor(place) + step).clamp(0, 1).tolist()
    return x, y


def to_array(image: Tensor) -> np.ndarray:
    """(1, C, H, W) to HWC."""
    return image[0].permute(1, 2, 0).contiguous().numpy()


def to_tensor(image: np.ndarray) -> Tensor:
    return torch.from_numpy(image).permute(2, 0, 1)[None].contiguous()
