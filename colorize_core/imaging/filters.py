"""Resizing and small filters on (1, C, H, W) float tensors."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

Size = tuple[int, int]  # height, width


class Box(NamedTuple):
    """A part of a picture, in fractions of its height and width."""

    top: float
    left: float
    bottom: float
    right: float

    def overlaps(self, other: "Box") -> bool:
        top, left, bottom, right = self.within(other)
        return top < 1 and left < 1 and bottom > 0 and right > 0

    def within(self, outer: "Box") -> "Box":
        """In fractions of `outer`."""
        origin = np.tile(outer[:2], 2)
        return Box(*((self - origin) / (np.tile(outer[2:], 2) - origin)).tolist())

    def pixels(self, size: Size) -> tuple[slice, slice]:
        """Its rows and columns in a picture of `size`; never none."""
        spans = (self.top, self.bottom, size[0]), (self.left, self.right, size[1])
        rows, columns = (
            slice(start := min(round(low * side), side - 1), max(round(high * side), start + 1))
            for low, high, side in spans
        )
        return rows, columns


WHOLE = Box(0, 0, 1, 1)


def size_of(image: Tensor) -> Size:
    return image.shape[-2], image.shape[-1]


def as_image(by_pixel: Tensor, size: Size) -> Tensor:
    """(h * w, C) to (1, C, h, w)."""
    return by_pixel.T.unflatten(1, size)[None]


def resize(image: Tensor, size: Size) -> Tensor:
    if size_of(image) == size:
        return image
    shrinks = image.shape[-2] > size[0] or image.shape[-1] > size[1]
    return F.interpolate(image, size, mode="bilinear", antialias=shrinks)


def crop(image: Tensor, box: Box, size: Size) -> Tensor:
    """What lies in `box`, enlarged bilinearly to `size`, exact to a fraction of a pixel."""
    y, x = (
        (low + (high - low) * (torch.arange(side) + 0.5) / side) * 2 - 1
        for low, high, side in ((box.top, box.bottom, size[0]), (box.left, box.right, size[1]))
    )
    grid = torch.stack(torch.meshgrid(x, y, indexing="xy"), 2)[None]
    return F.grid_sample(image, grid, padding_mode="border", align_corners=False)


def shrink(pixels: Tensor, factor: int) -> Tensor:
    """The mean of each square of (H, W, C) pixels; `factor` divides both sides."""
    height, width = pixels.shape[0] // factor, pixels.shape[1] // factor
    if pixels.device.type != "cpu":
        return pixels.reshape(height, factor, width, factor, -1).mean((1, 3))
    small = cv2.resize(pixels.contiguous().numpy(), (width, height), interpolation=cv2.INTER_AREA)
    return torch.from_numpy(small).view(height, width, -1)


def resized_rows(image: Tensor, size: Size, top: int, bottom: int) -> Tensor:
    """Rows `top` to `bottom` of `image` scaled bilinearly to `size`, without making the rest."""
    _, channels, height, width = image.shape
    at = ((np.arange(top, bottom) + 0.5) * (height / size[0]) - 0.5).clip(0, height - 1)
    near = np.arange(int(at[0]), min(int(at[-1]) + 2, height))
    shares = (1 - np.abs(at[:, None] - near)).clip(min=0).astype(np.float32)
    rows = image[0, :, near[0] : near[-1] + 1].reshape(-1, width)
    if image.is_cpu:  # at a third of torch's time
        wide = torch.from_numpy(cv2.resize(rows.numpy(), (size[1], len(rows))))
    else:
        wide = F.interpolate(rows[None], size[1], mode="linear")
    return torch.from_numpy(shares).to(image.device) @ wide.view(1, channels, len(near), -1)


def blur(image: Tensor, sigma: float) -> Tensor:
    """Gaussian blur, on the CPU."""
    planes = [cv2.GaussianBlur(plane, (0, 0), sigma) for plane in image[0].contiguous().numpy()]
    return torch.from_numpy(np.stack(planes))[None]


def slope(values: Tensor, guide: Tensor, sigma: float, noise: float) -> Tensor:
    """How `values` change with `guide` round each pixel, as in He et al.'s guided filter.

    Changes in the guide that are smaller than `noise` count for little.
    """
    mean = blur(guide, sigma)
    variance = (blur(guide * guide, sigma) - mean * mean).relu_()
    covariance = blur(values * guide, sigma) - blur(values, sigma) * mean
    return covariance / (variance + noise**2)


def guided_filter(values: Tensor, guide: Tensor, sigma: float, noise: float) -> Tensor:
    """Smooth `values` and enlarge them to `guide`'s size, keeping only the edges that it has too."""
    small = resize(guide, size_of(values))
    gain = slope(values, small, sigma, noise)
    offset = blur(values, sigma) - gain * blur(small, sigma)
    gain, offset = (resize(blur(part, sigma), size_of(guide)) for part in (gain, offset))
    return gain * guide + offset


def smoothstep(values: Tensor, low: float, high: float) -> Tensor:
    """0 below `low`, 1 above `high`, and smooth between."""
    share = ((values - low) / (high - low)).clamp_(0, 1)
    return share * share * (3 - 2 * share)
