"""Where a print lies on a scan, and moving pictures between the two."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch

from ..imaging import lab
from ..imaging.filters import WHOLE, Box, Size
from ..imaging.pictures import Photo

# Enough for a close-up of a face in a crowd.
_VIEW_PIXELS = 4_000_000
_LONGEST = 32_000  # OpenCV warps nothing longer
_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


@dataclass(frozen=True)
class Placement:
    """A rectangle, or the oval in it. Lengths are in the scan's pixels, and points are (x, y).

    The print's own coordinates run from -1 to 1, to its right and downwards.
    """

    scan: Size
    centre: tuple[float, float]
    width: float
    height: float
    angle: float = 0.0  # degrees clockwise
    oval: bool = False

    @classmethod
    def whole(cls, scan: Size) -> "Placement":
        return cls(scan, (scan[1] / 2, scan[0] / 2), scan[1], scan[0])

    @property
    def area(self) -> float:
        """The rectangle's share of the scan."""
        return self.width * self.height / math.prod(self.scan)

    def turned(self, turns: int) -> "Placement":
        """The same place, for a print that lies `turns` quarter turns anticlockwise from upright."""
        width, height = (self.height, self.width) if turns % 2 else (self.width, self.height)
        return replace(self, width=width, height=height, angle=self.angle - 90 * turns)

    def on(self, scan: Size) -> "Placement":
        """The same place on a copy of the scan of another size."""
        scale = np.divide(scan, self.scan)[::-1]
        centre, sides = np.array(self.centre) * scale, np.array([self.width, self.height])
        order = -1 if round(self.angle / 90) % 2 else 1
        sides = sides[::order] * scale
        if not self.angle % 90:  # on whole pixels, so that it is cut out unblurred
            start, end = (centre - sides / 2).round(), (centre + sides / 2).round()
            centre, sides = (start + end) / 2, end - start
        (x, y), (width, height) = centre.tolist(), sides[::order].tolist()
        return replace(self, scan=scan, centre=(x, y), width=width, height=height)

    def to_scan(self, own: np.ndarray) -> np.ndarray:
        return own @ self._axes() + self.centre

    def to_own(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre) @ np.linalg.inv(self._axes())

    def outside(self, points: np.ndarray) -> np.ndarray:
        """About how many pixels each point lies outside the print; negative inside."""
        own, half = np.abs(self.to_own(points)), np.array([self.width, self.height]) / 2
        if self.oval:
            return (np.hypot(own[..., 0], own[..., 1]) - 1) * half.mean()
        return np.maximum((own[..., 0] - 1) * half[0], (own[..., 1] - 1) * half[1])

    def bounds(self, part: Box = WHOLE) -> Box:
        """The whole pixels of the scan that hold this part of the print."""
        top, left, bottom, right = np.array(part) * 2 - 1
        own = np.where(_CORNERS < 0, [left, top], [right, bottom])
        corners, sides = self.to_scan(own).round(3), np.array(self.scan[::-1])
        left, top = np.floor(corners.min(0)).clip(0, sides - 1) / sides
        right, bottom = np.ceil(corners.max(0)).clip(1, sides) / sides
        return Box(float(top), float(left), float(bottom), float(right))

    def view(self, scan: Photo, grey: bool = True) -> Photo:
        """The print to look at: straight, in floating point, and of a few megapixels at most."""
        part = scan.part(box := self.bounds())
        excess = max((math.prod(part.size) / _VIEW_PIXELS) ** 0.5, max(part.size) / _LONGEST)
        factor = math.ceil(excess)
        size = max(1, part.size[0] // factor), max(1, part.size[1] // factor)
        srgb = part.reduced(size)[:, : part.colors]
        pixels = (lab.grey_of(srgb) if grey else srgb)[0].permute(1, 2, 0).contiguous()
        return Photo(torch.from_numpy(self.cut(pixels.numpy(), box, factor)))

    def cut(self, pixels: np.ndarray, box: Box, factor: int = 1) -> np.ndarray:
        """The print, straight. `pixels` (H, W, C) show `box` of the scan, `factor` times smaller."""
        size = np.array([max(1, round(side / factor)) for side in (self.width, self.height)])
        corner, end = np.array([[box.left, box.top], [box.right, box.bottom]]) * self.scan[::-1]
        # The centres of the first pixel and of its two neighbours fix the map.
        first, right, below = (
            self.to_scan((np.array([[0, 0], [1, 0], [0, 1]]) + 0.5) / size * 2 - 1) - corner
        ) * pixels.shape[1::-1] / (end - corner) - 0.5
        cut = cv2.warpAffine(
            pixels,
            np.column_stack([right - first, below - first, first]),
            size.tolist(),
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return np.atleast_3d(cut)

    def _axes(self) -> np.ndarray:
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        return np.array([[cos, sin], [-sin, cos]]) * [[self.width / 2], [self.height / 2]]


def pixel_centres(size: Size, scan: Size, box: Box = WHOLE) -> np.ndarray:
    """(h, w, 2): where on the scan each pixel lies, of a picture of `size` that shows `box`."""
    y, x = (
        (low + (high - low) * (np.arange(count) + 0.5) / count) * side
        for low, high, count, side in zip(box[:2], box[2:], size, scan, strict=True)
    )
    return np.stack(np.meshgrid(x, y), 2)
