"""Gaussian process regression of the model's error: what a dab says of the places that have none.

The covariance's constants were fitted to dabs of true colour on validation photos.
"""

import torch
from torch import Tensor

from ..imaging.bins import CENTRES
from ..imaging.filters import resize, size_of
from ..prediction import Latents

# The weights of the embedding, position and lightness in a broad term, and in a close one.
_BROAD, _CLOSE = (0.51, 0.32, 1.0), (1.0, 9.8, 0.28)
_BROAD_SHARE, _CLOSE_SHARE, _GAIN_SHARE = 0.725, 0.125, 0.45
_ROUNDING = 0.22  # of the kernel's peak
_NOISE = 0.02
# The columns of `traits` after those of `Latents.points`.
_AB, _DOUBT = slice(-3, -1), -1
POINTS = slice(0, -3)


def traits(latents: Latents, ab: Tensor) -> Tensor:
    """(pixels, C): each working pixel's point, predicted colour, and how far that may be out."""
    probabilities = latents.probabilities[0].flatten(1).T.float()
    variance = probabilities @ CENTRES.square().sum(1) - (probabilities @ CENTRES).square().sum(1)
    deviation = variance.relu().sqrt().view(1, 1, *size_of(latents.probabilities))
    doubt = ((resize(deviation, size_of(ab)) + 4) / 18).sqrt()
    return torch.cat([latents.points(), torch.cat([ab / 20, doubt], 1)[0].flatten(1).T], 1)


def correction(everywhere: Tensor, known: Tensor, values: Tensor) -> Tensor:
    """Estimate (pixels, V) the `values` (M, V) seen at `known`; both others are `traits`."""
    weights = torch.linalg.solve(_covariance(known, known) + _NOISE * torch.eye(len(known)), values)
    return torch.cat([_covariance(part, known) @ weights for part in everywhere.split(2048)])


def _covariance(first: Tensor, second: Tensor) -> Tensor:
    def term(embedding: float, position: float, lightness: float) -> Tensor:
        points = first[:, POINTS], second[:, POINTS]
        scale = torch.tensor([embedding] * (points[0].shape[1] - 3) + [position] * 2 + [lightness])
        distance = torch.cdist(points[0] * scale, points[1] * scale)
        return distance.square_().add_(_ROUNDING**2).sqrt_().neg_().add_(_ROUNDING).exp_()

    # An error in saturation is shared by places of the same hue.
    gain = (first[:, _AB] @ second[:, _AB].T).mul_(_GAIN_SHARE).add_(1)
    total = term(*_BROAD).mul_(gain).mul_(_BROAD_SHARE).add_(term(*_CLOSE), alpha=_CLOSE_SHARE)
    return total.mul_(first[:, _DOUBT, None]).mul_(second[:, _DOUBT])
