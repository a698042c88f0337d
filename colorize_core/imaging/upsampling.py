"""Learned upsampling: each pixel takes colour from the nearby cells that share its lightness."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

_NEIGHBOURS = [(y, x) for y in range(3) for x in range(3)]


@dataclass(frozen=True)
class Upsampler:
    """Mixing weights for the 3 x 3 cells round each pixel."""

    # A cell's pixels lie along an axis of their own, so that nothing has to be enlarged to meet them.
    weights: Tensor  # (B, 9, factor ** 2, h, w), summing to one
    shading: Tensor  # likewise: how much more or less chroma the pixel has than each cell
    factor: int

    @classmethod
    def build(cls, edges: Tensor, guide: Tensor) -> "Upsampler":
        """`edges` (B, 5, h, w) come from the decoder; `guide` is lightness at a multiple of h, w."""
        factor = guide.shape[2] // edges.shape[2]
        centres = (torch.arange(factor, device=guide.device) + 0.5) / factor - 0.5
        offsets = torch.cartesian_prod(centres, centres)
        return cls._at(edges, F.pixel_unshuffle(guide, factor), offsets, factor)

    @classmethod
    def sample(cls, edges: Tensor, guide: Tensor, row: int, column: int) -> "Upsampler":
        """For training: only the pixel at (`row`, `column`) within each cell."""
        factor = guide.shape[2] // edges.shape[2]
        offsets = guide.new_tensor([[row, column]]).add(0.5) / factor - 0.5
        return cls._at(edges, guide[..., row::factor, column::factor], offsets, 1)

    @classmethod
    def _at(cls, edges: Tensor, guide: Tensor, offsets: Tensor, factor: int) -> "Upsampler":
        """`guide` (B, pixels, h, w) is at `offsets` (pixels, 2) from the centre of each cell."""
        key, trust, slope = torch.stack(_around(edges[:, :3]), 2)[:, :, :, None].unbind(1)
        sharpness, focus = edges[:, 3:, None].exp().split(1, 1)
        distance = (offsets + 1 - offsets.new_tensor(_NEIGHBOURS)[:, None]).square().sum(2)
        gap = guide.contiguous()[:, None] - key
        scores = trust.addcmul(sharpness, gap.abs(), value=-8)
        scores = scores.addcmul(focus, distance[..., None, None], value=-1.5)
        return cls(scores.softmax(1), (1 + slope * gap).clamp(0, 2), factor)

    def values(self, cells: Tensor) -> Tensor:
        """(B, C, h, w) to (B, C, H, W)."""
        return self._mix(cells, self.weights)

    def colors(self, ab: Tensor) -> Tensor:
        return self._mix(ab, self.weights * self.shading)

    def _mix(self, cells: Tensor, weights: Tensor) -> Tensor:
        mixed = weights.new_zeros(*cells.shape[:2], *weights.shape[2:])
        for neighbour, weight in zip(_around(cells), weights.split(1, 1), strict=True):
            mixed.addcmul_(neighbour.contiguous()[:, :, None], weight)
        return F.pixel_shuffle(mixed.flatten(1, 2), self.factor)


def _around(cells: Tensor) -> list[Tensor]:
    """(B, C, h, w) as seen from each of the nine directions."""
    height, width = cells.shape[2:]
    padded = F.pad(cells, (1, 1, 1, 1), mode="replicate")
    return [padded[..., y : y + height, x : x + width] for y, x in _NEIGHBOURS]
