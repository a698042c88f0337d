"""Other plausible colourings: each uncertain object takes one colour drawn from its distribution."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging import kernel
from ..imaging.bins import CENTRES
from ..imaging.filters import resize, size_of, smoothstep
from ..prediction import ColorFrame

_SKIN = ((CENTRES.amin(1) > 5) & (CENTRES.amax(1) < 40)).float()
_FOLIAGE = ((CENTRES[:, 0] < -2) & (CENTRES[:, 1] > 10)).float()
_SQUARES = CENTRES.square().sum(1)
# Deviations of the distribution, in a*b* units: from the first pair a place can found an object that
# changes, and from the second it follows its object.
_UNCERTAIN, _NOT_CERTAIN = (12.0, 20.0), (6.0, 12.0)
# The affinity at which a place starts to belong to an object, and wholly does.
_OBJECT = (0.38, 0.56)
_MOST_OBJECTS = 10
_RANDOMNESS = 1.8


def vary(frame: ColorFrame, seed: int) -> ColorFrame:
    latents = frame.latents_for("Seeds")
    grid, size = size_of(latents.probabilities), size_of(frame.ab)
    probabilities = latents.probabilities[0].flatten(1).T.float()
    points = latents.points()
    places, centres = (_pooled(points, size, each) for each in (grid, size_of(latents.features)))

    mean = probabilities @ CENTRES
    deviation = (probabilities @ _SQUARES - mean.square().sum(1)).relu().sqrt()
    natural = smoothstep(torch.maximum(probabilities @ _SKIN, probabilities @ _FOLIAGE), 0.4, 0.65)
    free = smoothstep(deviation, *_NOT_CERTAIN) * (1 - natural)
    uncertain, members = smoothstep(deviation, *_UNCERTAIN), _membership(places, centres)
    # Noise is drawn from what an object shows, so that it keeps its colour as it moves in a film.
    cells = F.normalize(resize(latents.features.float(), grid)[0].flatten(1).T, dim=1)
    generator = torch.Generator().manual_seed(int(seed))
    directions = torch.randn(cells.shape[1], len(CENTRES), generator=generator)
    left = resize(free.view(1, 1, *grid), size)
    kept, added = torch.ones_like(left), torch.zeros_like(frame.ab)
    for _ in range(_MOST_OBJECTS):
        # The largest object that is mostly uncertain and not yet coloured.
        worth, best = ((free * (2 * uncertain - 1)) @ members).max(0)
        if worth < 1:
            break
        inside = members[:, best] * free
        noise = inside @ cells @ directions
        scores = (inside @ probabilities).log() + _RANDOMNESS * noise / noise.std()
        share = _membership(points, centres[best][None]).view(1, 1, *size) * left
        kept, added = (
            kept * (1 - share),
            added.lerp(((3 * scores).softmax(0) @ CENTRES).view(1, 2, 1, 1), share),
        )
        free, left = free - inside, left - share
    return frame.recolored(lambda ab: ab * kept + added)


def _pooled(points: Tensor, size: tuple[int, int], grid: tuple[int, int]) -> Tensor:
    return F.adaptive_avg_pool2d(points.T.unflatten(1, size), grid).flatten(1).T


def _membership(points: Tensor, centres: Tensor) -> Tensor:
    return smoothstep(kernel.affinity(points[None], centres[None])[0], *_OBJECT)
