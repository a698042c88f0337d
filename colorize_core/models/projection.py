"""A fixed linear map to fewer channels, which lets a large encoder's features fit on a disk."""

import torch
from torch import Tensor, nn


class Projection(nn.Module):
    """With 0 for `kept` it holds nothing and changes nothing."""

    mean: Tensor
    matrix: Tensor

    def __init__(self, channels: int, kept: int) -> None:
        super().__init__()
        self.kept = kept
        if kept:
            self.register_buffer("mean", torch.zeros(channels))
            self.register_buffer("matrix", torch.zeros(channels, kept))

    def forward(self, cells: Tensor) -> Tensor:
        """(B, C, rows, columns) in and out."""
        if not self.kept:
            return cells
        return ((cells.permute(0, 2, 3, 1) - self.mean) @ self.matrix).permute(0, 3, 1, 2)
