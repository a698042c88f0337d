"""What a seed draws: another light for the whole photo, and luck for each object's guess."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.filters import resize, size_of
from .guessing import DRAWS

# The mean and deviation of what is added to the style. More variety, since that is what is asked for.
_STYLE = torch.tensor([0.3, 0.2]), torch.tensor([0.3, 0.5])


class Draw(NamedTuple):
    style: Tensor  # (2,)
    noise: Tensor  # (places, DRAWS)


def draw(seed: int, cells: Tensor) -> Draw:
    """For one photo's `cells` (1, C, rows, columns).

    The noise is a random projection of what each place shows. So the parts of a dress draw alike,
    and it draws the same again in another frame or at another size.
    """
    generator = torch.Generator().manual_seed(int(seed))
    style = _STYLE[0] + _STYLE[1] * torch.randn(2, generator=generator).clamp(-2, 2)
    directions = torch.randn(DRAWS, cells.shape[1], 1, 1, generator=generator)
    noise, (rows, columns) = F.conv2d(cells.float(), directions), size_of(cells)
    noise = resize(noise - noise.mean((2, 3), keepdim=True) / 2, (2 * rows, 2 * columns))
    return Draw(style, noise[0].flatten(1).T)
