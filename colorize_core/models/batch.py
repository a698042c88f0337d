"""What a model's loss is given."""

from contextlib import AbstractContextManager
from typing import NamedTuple

from torch import Tensor

from ..prediction import Features
from .devices import fast_dtype, mixed_precision


class Batch(NamedTuple):
    numbers: Tensor  # (B,): each photo's place in the run's list
    features: Features  # as `Colorizer.compact` gives them
    seen: Tensor  # (B, 1, H, W) in 0..1
    ab: Tensor  # (B, 2, H, W)

    def mixed_precision(self) -> AbstractContextManager[object]:
        return mixed_precision(self.ab.device, fast_dtype(self.ab.device))


def rarity(ab: Tensor, strength: float) -> Tensor:
    """Pixel weights (B, H, W) with a mean of one. A colour's rarity grows with its chroma."""
    weights = (1 + ab.square().sum(1).sqrt() / 16) ** strength
    return weights / weights.mean()
