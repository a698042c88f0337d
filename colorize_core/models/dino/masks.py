"""The mask head: if one place turned out vivid, which other places would have its colour?

Colour photos answer that for free, and the answer is a garment, a vehicle or a wall. In a crowd it is
only the place's own few neighbours, which is what keeps a bold guess from becoming a stain.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_HIDDEN, _LOCAL = 128, 13


class Masks(NamedTuple):
    """A soft mask for every place of a batch of photos. Places are counted row by row."""

    points: Tensor  # (B, places, C)
    metric: Tensor  # (B, places, C): how much each axis counts, as seen from this place
    biases: Tensor  # (B, places, 2): as the mask's anchor, and as one of its members

    @classmethod
    def around(cls, points: Tensor) -> "Masks":
        """Plain balls in an embedding (B, places, C), for a model that has no mask head."""
        return cls(points, torch.full_like(points, 0.25), torch.ones_like(points[..., :2]) * 0.75)

    def logits(self, anchors: Tensor) -> Tensor:
        """(B, N, places) for the places `anchors` (B, N)."""
        centre, metric, bias = (part.take_along_dim(anchors[..., None], 1) for part in self)
        weights = torch.cat([metric, -2 * metric * centre], 2)
        squares = torch.baddbmm(
            (metric * centre.square()).sum(2, keepdim=True),
            weights,
            torch.cat([self.points.square(), self.points], 2).mT,
        )
        return bias[..., :1] + self.biases[:, None, :, 1] - 2 * squares.relu().log1p()


class MaskHead(nn.Module):
    def __init__(self, channels: int, width: int, fine: int, size: int) -> None:
        """`size` is the number of axes that come from the encoder's cells."""
        super().__init__()
        # Which instance a cell lies on is in the encoder's features, and no colour loss keeps it.
        self.from_cells = nn.Linear(channels, _HIDDEN)
        self.from_tokens = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, _HIDDEN))
        self.around = nn.Conv2d(_HIDDEN, _HIDDEN, 3, padding=1, groups=_HIDDEN)
        self.mlp = nn.Sequential(
            nn.Linear(_HIDDEN, 2 * _HIDDEN), nn.GELU(), nn.Linear(2 * _HIDDEN, _HIDDEN)
        )
        self.out = nn.Linear(_HIDDEN, size)
        self.from_fine = nn.Sequential(
            nn.LayerNorm(fine), nn.Linear(fine, fine), nn.ReLU(), nn.Linear(fine, 4 + _LOCAL)
        )
        axes = size + _LOCAL + 3
        self.anchor = nn.Sequential(nn.Linear(axes, 64), nn.ReLU(), nn.Linear(64, axes + 2))

    def forward(self, cells: Tensor, tokens: Tensor, fine: Tensor, level: Tensor) -> Masks:
        """All are (B, rows, columns, C); `fine` and the lightness `level` have twice as many of each."""
        hidden = self.from_cells(cells) + self.from_tokens(tokens)
        hidden = hidden + self.mlp(hidden + self.around(hidden.movedim(3, 1)).movedim(1, 3))
        choice, local = self.from_fine(fine).split([4, _LOCAL], 3)
        height, width = level.shape[1:3]
        axes = (torch.arange(side, device=level.device) - side / 2 for side in (height, width))
        position = torch.stack(torch.meshgrid(*axes, indexing="ij"), 2) / (height * width) ** 0.5
        parts = _enlarged(self.out(hidden), choice), local, 8 * position, 8 * level - 4
        points = torch.cat([part.expand(*level.shape[:3], -1) for part in parts], 3).flatten(1, 2)
        metric, biases = self.anchor(points).float().split([points.shape[2], 2], 2)
        return Masks(points.float(), F.softplus(metric) / 8, biases + 1)


def _enlarged(cells: Tensor, choice: Tensor) -> Tensor:
    """Each place mixes its four nearest cells by the logits `choice`, so that edges stay sharp."""
    height, width = choice.shape[1:3]
    rows, columns = (_nearest_cells(side, cells.device) for side in (height, width))
    flat = cells.flatten(1, 2)
    nearest = [
        (row[:, None] * (width // 2) + column).flatten() for row in rows for column in columns
    ]
    weights = (choice + choice.new_tensor([1.0, 0, 0, -1])).flatten(1, 2).softmax(2).split(1, 2)
    mixed = [flat.index_select(1, at) * weight for at, weight in zip(nearest, weights, strict=True)]
    return sum(mixed[1:], mixed[0]).unflatten(1, (height, width))


def _nearest_cells(places: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Along one axis: each place's own cell, and the neighbour on its side of that cell."""
    axis = torch.arange(places, device=device)
    return axis // 2, (axis // 2 + axis % 2 * 2 - 1).clamp(0, places // 2 - 1)
