"""Mattes: how far each pixel lies in a region, for a picture of any size, a window at a time."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from types import EllipsisType
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from .filters import WHOLE, Box, Size, crop, resize, size_of
from .masks import bounds, box_of, depth, smoothed
from .pictures import Photo

# How far from the coarse outline the true edge is sought, in the outline's own pixels.
_BAND = 1.75
# Two sides whose greys differ by less than this show no edge.
_FAINT = 0.035


class Window(NamedTuple):
    """Some rows and columns of a picture of `size`."""

    size: Size
    rows: slice
    columns: slice

    @classmethod
    def whole(cls, size: Size) -> "Window":
        return cls(size, *WHOLE.pixels(size))

    def sample(self, image: Tensor, box: Box = WHOLE) -> Tensor:
        """What the window sees of `image` (1, C, h, w), which is stretched over `box`."""
        matrix = np.zeros((2, 3))
        for axis, span, low, high in (
            (0, self.columns, box.left, box.right),
            (1, self.rows, box.top, box.bottom),
        ):
            side = self.size[1 - axis]
            matrix[axis, axis] = scale = image.shape[3 - axis] / ((high - low) * side)
            matrix[axis, 2] = (span.start + 0.5 - low * side) * scale - 0.5
        shape = self.columns.stop - self.columns.start, self.rows.stop - self.rows.start
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        planes = [
            cv2.warpAffine(plane, matrix, shape, flags=flags, borderMode=cv2.BORDER_REPLICATE)
            for plane in image[0].contiguous().numpy()
        ]
        return torch.from_numpy(np.stack(planes))[None]


class Matte(ABC):
    box: Box  # it is 0 outside this

    @abstractmethod
    def cover(self, window: Window, grey: Tensor) -> Tensor:
        """(1, 1, h, w) in 0..1, given the photo's grey in that window."""

    def reduced(self, grey: Tensor) -> Tensor:
        """Over the whole of `grey` (1, 1, h, w), a small view of the photo."""
        return self.cover(Window.whole(size_of(grey)), grey)


@dataclass(frozen=True, eq=False, repr=False)
class Stencil(Matte):
    """A user's mask, whose edges stay as hard as they are."""

    mask: Photo
    box: Box = WHOLE

    def cover(self, window: Window, grey: Tensor) -> Tensor:
        rows = self.mask.rows_as(window.size, window.rows.start, window.rows.stop)
        return rows[:, :1, :, window.columns].to(grey.device)

    def reduced(self, grey: Tensor) -> Tensor:
        return self.mask.reduced(size_of(grey))[:, :1]


@dataclass(frozen=True, eq=False, repr=False)
class Outline(Matte):
    """Near its edge, cover is a linear function of grey: so it is as sharp as the photo itself."""

    lines: Tensor  # (1, 2, h, w) over the box: slope and offset
    box: Box

    @classmethod
    def snapped(cls, mask: Tensor, grey: Tensor, over: Box = WHOLE) -> "Outline":
        """From coarse logits (rows, columns) and a finer grey (1, 1, H, W), both lying `over`."""
        step = max((grey.numel() / mask.numel()) ** 0.5, 1.5)
        rows, columns = bounds(mask > 0, 5).pixels(size := size_of(grey))
        box, grey = box_of(rows, columns, size), grey[0, 0, rows, columns]
        inside = crop(mask[None, None], box, size_of(grey))[0, 0] > 0
        distance = depth(inside, edge=False) - depth(~inside, edge=False)
        distance = smoothed(distance, step / 3) / (_BAND * step)

        (near, near_spread), (far, far_spread) = (
            _local_tone(grey, side * distance > 0.8, 2 * step) for side in (1, -1)
        )
        gap = near - far
        scatter = gap.square() + 2 * (near_spread + far_spread) + _FAINT**2
        trust, band = gap.square() / scatter, (3.2 - 2 * distance.abs()).clamp(0, 1)
        slope = 1.12 * gap / scatter * band
        # Where the photo shows an edge, the coarse outline only says how far to look for it.
        prior = torch.lerp(1.6 * distance, 0.05 * distance + 0.25 * distance**5, trust).clamp(-2, 2)
        lines = torch.stack([slope, 0.5 + prior - slope * (near + far) / 2])
        return cls(lines[None], _nested(box, over))

    def cover(self, window: Window, grey: Tensor) -> Tensor:
        cover = torch.zeros_like(grey)
        if found := overlap(window, self.box):
            part, place = found
            slope, offset = part.sample(self.lines, self.box).to(grey.device).split(1, 1)
            cover[place] = torch.addcmul(offset, slope, grey[place]).clamp_(0, 1)
        return cover


@dataclass(frozen=True, eq=False, repr=False)
class Combined(Matte):
    added: tuple[Matte, ...]
    subtracted: tuple[Matte, ...] = ()
    limit: Matte | None = None

    @property
    def box(self) -> Box:  # type: ignore[override]
        tops, lefts, bottoms, rights = zip(*(matte.box for matte in self.added), strict=True)
        return Box(min(tops), min(lefts), max(bottoms), max(rights))

    def cover(self, window: Window, grey: Tensor) -> Tensor:
        cover = torch.zeros_like(grey)
        for matte in self.added:  # summed, so that no seam shows where two of them meet
            cover.add_(matte.cover(window, grey)).clamp_(max=1)
        for matte in self.subtracted:
            cover.sub_(matte.cover(window, grey)).clamp_(min=0)
        return cover if self.limit is None else cover.mul_(self.limit.cover(window, grey))

    def reduced(self, grey: Tensor) -> Tensor:
        # A limit smaller than a pixel of `grey` must still show.
        cover = Combined(self.added, self.subtracted).cover(Window.whole(size_of(grey)), grey)
        return cover if self.limit is None else cover * self.limit.reduced(grey)


def overlap(window: Window, box: Box) -> tuple[Window, tuple[EllipsisType, slice, slice]] | None:
    """The part of `window` in `box`, and the index of that part in the window's own pixels."""
    spans = [
        (max(own.start, other.start), min(own.stop, other.stop), own.start)
        for own, other in zip(window[1:], box.pixels(window.size), strict=True)
    ]
    if any(start >= stop for start, stop, _ in spans):
        return None
    rows, columns = (slice(start - origin, stop - origin) for start, stop, origin in spans)
    return Window(window.size, *(slice(*span[:2]) for span in spans)), (..., rows, columns)


def _nested(box: Box, outer: Box) -> Box:
    starts, spans = outer[:2] * 2, (outer.bottom - outer.top, outer.right - outer.left) * 2
    return Box(*(s + n * span for s, n, span in zip(starts, box, spans, strict=True)))


def _local_tone(grey: Tensor, where: Tensor, sigma: float) -> tuple[Tensor, Tensor]:
    """The mean and variance of the nearby greys in `where`."""
    size = size_of(grey)
    half = max(size[0] // 2, 1), max(size[1] // 2, 1)
    sums = resize(torch.stack([where.float(), where * grey, where * grey.square()])[None], half)
    weight, total, squares = (smoothed(plane, sigma / 2) for plane in sums[0])
    mean = total / (weight + 1e-6)
    # With no such greys nearby the variance is large, and the mean is not trusted.
    variance = (squares + 1e-3) / (weight + 1e-6) - mean.square()
    mean, variance = resize(torch.stack([mean, variance.clamp(0, 1)])[None], size)[0]
    return mean, variance
