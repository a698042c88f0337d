"""What the colour model's latents say of what things are made of."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..imaging.bins import CENTRES
from ..imaging.filters import Size, resize
from ..prediction import Latents

# Each face's centre (y, x) and height, in the cells of the encoder's grid.
Faces = Sequence[tuple[float, float, float]]

_A, _B = CENTRES.T
SKIN = (CENTRES.amin(1) > 5) & (CENTRES.amax(1) < 40)
FOLIAGE = (_A < -2) & (_B > 10)
SKY = (_A.abs() < 12) & (_B < -4)


def probability(latents: Latents, bins: Tensor, size: Size) -> Tensor:
    """(rows, columns): how likely each place's colour is to lie in `bins`."""
    return resize(latents.probabilities[:, bins].sum(1, True, dtype=torch.float32), size)[0, 0]


def heads(faces: Faces, grid: Size, size: Size) -> list[tuple[Tensor, Tensor]]:
    """For each face, rough masks (rows, columns) of it, and of the head with its hair and hat."""
    y, x = (
        (torch.arange(side) + 0.5) * cells / side for side, cells in zip(size, grid, strict=True)
    )
    found = []
    for row, column, height in faces:
        down, across = (y[:, None] - row) / height, (x - column) / height
        face = torch.hypot((down - 0.1) / 0.38, across / 0.3) < 1
        found.append((face, torch.hypot((down + 0.25) / 0.72, across / 0.62) < 1))
    return found
