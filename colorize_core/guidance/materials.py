"""What the colour model's distributions say of what things are made of."""

import torch
from torch import Tensor

from ..imaging.bins import CENTRES
from ..imaging.filters import Size, resize
from ..prediction import Latents

_A, _B = CENTRES.T
SKIN = (CENTRES.amin(1) > 5) & (CENTRES.amax(1) < 40)
FOLIAGE = (_A < -2) & (_B > 10)
SKY = (_A.abs() < 12) & (_B < -4)


def probability(latents: Latents, bins: Tensor, size: Size) -> Tensor:
    """(rows, columns): how likely each place's colour is to lie in `bins`."""
    return resize(latents.probabilities[:, bins].sum(1, True, dtype=torch.float32), size)[0, 0]
