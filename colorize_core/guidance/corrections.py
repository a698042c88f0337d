"""Gaussian process regression of the model's error: what a dab says of the places that have none."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..imaging.bins import CENTRES
from ..imaging.filters import as_image, resize, size_of
from ..prediction import Latents


class Covariance(NamedTuple):
    """Its constants. docs/training-data/fit_guidance.py fits them to dabs of true colour."""

    # The weights of the embedding, position and lightness in a broad term, and in a close one.
    broad: Tensor
    close: Tensor
    shares: Tensor  # of the broad term, the close term, saturation and boldness

    def between(self, first: Tensor, second: Tensor) -> Tensor:
        """(N, M) for the `traits` (N, C) and (M, C)."""

        def term(weights: Tensor) -> Tensor:
            points = first[:, POINTS], second[:, POINTS]
            scale = weights.repeat_interleave(torch.tensor([points[0].shape[1] - 3, 2, 1]))
            distance = torch.cdist(points[0] * scale, points[1] * scale)
            return (_ROUNDING - distance.square().add_(_ROUNDING**2).sqrt()).exp_()

        # An error in saturation is shared by places of the same hue, and one in boldness by places
        # whose colour was chosen as far from their distribution's mean.
        gain = first[:, _COLORS] * self.shares[2:].repeat_interleave(2) @ second[:, _COLORS].T + 1
        total = term(self.broad) * gain * self.shares[0] + term(self.close) * self.shares[1]
        return total * first[:, _DOUBT, None] * second[:, _DOUBT]


FITTED = Covariance(
    torch.tensor([0.49, 0.3, 0.98]),
    torch.tensor([0.54, 9.4, 0.11]),
    torch.tensor([1.1, 0.11, 0.46, 0.52]),
)
_ROUNDING = 0.22  # of the kernel's peak
_NOISE = 0.02
# The columns of `traits` after those of `Latents.points`.
_COLORS, _DOUBT = slice(-5, -1), -1
POINTS = slice(0, -5)


def traits(latents: Latents, ab: Tensor) -> Tensor:
    """(pixels, C): each working pixel's point, its colour, that less the mean, and the doubt."""
    probabilities = latents.probabilities[0].flatten(1).T.float()
    mean = probabilities @ CENTRES
    variance = probabilities @ CENTRES.square().sum(1, True) - mean.square().sum(1, True)
    moments = as_image(torch.cat([mean, variance.relu().sqrt()], 1), size_of(latents.probabilities))
    mean, deviation = resize(moments, size_of(ab)).split(2, 1)
    own = torch.cat([ab / 20, (ab - mean) / 20, ((deviation + 4) / 18).sqrt()], 1)
    return torch.cat([latents.points(), own[0].flatten(1).T], 1)


def correction(
    everywhere: Tensor, known: Tensor, values: Tensor, covariance: Covariance = FITTED
) -> Tensor:
    """Estimate (pixels, V) the `values` (M, V) seen at `known`; both others are `traits`."""
    gram = covariance.between(known, known) + _NOISE * torch.eye(len(known))
    weights = torch.linalg.solve(gram, values)
    return torch.cat([covariance.between(part, known) @ weights for part in everywhere.split(2048)])
