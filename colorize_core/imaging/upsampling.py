"""Learned upsampling: each pixel takes colour from the nearby cells that share its lightness."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

_NEIGHBOURS = [(y, x) for y in range(3) for x in range(3)]


@dataclass(frozen=True)
class Upsampler:
    """Mixing weights for the 3 x 3 cells round each pixel."""

    weights: Tensor  # (B, 9, H, W), summing to one
    shading: Tensor  # (B, 9, H, W): how much more or less chroma the pixel has than each cell
    factor: int

    @classmethod
    def build(cls, edges: Tensor, guide: Tensor) -> "Upsampler":
        """`edges` (B, 5, h, w) come from the decoder; `guide` is lightness at a multiple of h, w."""
        factor = guide.shape[2] // edges.shape[2]
        centres = (torch.arange(factor, device=guide.device) + 0.5) / factor - 0.5
        rows, columns = centres.repeat(edges.shape[2]), centres.repeat(edges.shape[3])
        return cls._at(edges, guide, rows, columns, factor)

    @classmethod
    def sample(cls, edges: Tensor, guide: Tensor, row: int, column: int) -> "Upsampler":
        """For training: only the pixel at (`row`, `column`) within each cell."""
        factor = guide.shape[2] // edges.shape[2]
        offsets = guide.new_tensor([[row], [column]]).add(0.5) / factor - 0.5
        return cls._at(edges, guide[..., row::factor, column::factor], offsets[0], offsets[1], 1)

    @classmethod
    def _at(
        cls, edges: Tensor, guide: Tensor, rows: Tensor, columns: Tensor, factor: int
    ) -> "Upsampler":
        key, trust, slope = (_around(edges[:, i : i + 1], factor)[:, 0] for i in range(3))
        sharpness, focus = _enlarge(edges[:, 3:].exp(), factor).split(1, 1)
        distance = torch.stack(
            [(rows[:, None] + 1 - y) ** 2 + (columns + 1 - x) ** 2 for y, x in _NEIGHBOURS]
        )
        gap = guide - key
        weights = (trust - 8 * sharpness * gap.abs() - 1.5 * focus * distance).softmax(1)
        return cls(weights, (1 + slope * gap).clamp(0, 2), factor)

    def values(self, cells: Tensor) -> Tensor:
        """(B, C, h, w) to (B, C, H, W)."""
        return self._mix(cells, self.weights)

    def colors(self, ab: Tensor) -> Tensor:
        return self._mix(ab, self.weights * self.shading)

    def _mix(self, cells: Tensor, weights: Tensor) -> Tensor:
        return (_around(cells, self.factor) * weights[:, None]).sum(2)


def _around(cells: Tensor, factor: int) -> Tensor:
    """(B, C, h, w) to each pixel's nine nearest cells, (B, C, 9, H, W)."""
    height, width = cells.shape[2:]
    padded = F.pad(cells, (1, 1, 1, 1), mode="replicate")
    nine = torch.stack([padded[..., y : y + height, x : x + width] for y, x in _NEIGHBOURS], 2)
    return _enlarge(nine.flatten(1, 2), factor).unflatten(1, (-1, 9))


def _enlarge(cells: Tensor, factor: int) -> Tensor:
    return cells if factor == 1 else F.interpolate(cells, scale_factor=factor, mode="nearest")
