"""Other plausible colourings: each uncertain object takes one colour drawn from its own odds."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.filters import smoothstep
from ..models.dino.bins import CENTRES

_SKIN = ((CENTRES.amin(1) > 5) & (CENTRES.amax(1) < 40)).float()
_FOLIAGE = ((CENTRES[:, 0] < -2) & (CENTRES[:, 1] > 10)).float()
_SQUARES = CENTRES.square().sum(1)
# Deviations of the odds, in a*b* units: from the first pair a place can found an object that
# changes, and from the second it follows its object.
_UNCERTAIN, _NOT_CERTAIN = (12.0, 20.0), (6.0, 12.0)
# The kinship at which a place starts to belong to an object, and wholly does.
_OBJECT = (0.38, 0.56)
_MOST_OBJECTS = 10
_RANDOMNESS = 1.8


def vary(
    ab: Tensor, probabilities: Tensor, affinity: Tensor, features: Tensor, seed: int
) -> Tensor:
    """`ab` is (places, 2), `chances` (places, bins), and `kin` (places, possible objects)."""
    deviation = (probabilities @ _SQUARES - (probabilities @ CENTRES).square().sum(1)).relu().sqrt()
    natural = smoothstep(torch.maximum(probabilities @ _SKIN, probabilities @ _FOLIAGE), 0.4, 0.65)
    free = smoothstep(deviation, *_NOT_CERTAIN) * (1 - natural)
    uncertain, members = smoothstep(deviation, *_UNCERTAIN), smoothstep(affinity, *_OBJECT)
    # Luck is drawn from what an object shows, so that it keeps its colour as it moves in a film.
    cells = features[0].permute(1, 2, 0).float()
    directions = torch.randn(
        cells.shape[2], len(CENTRES), generator=torch.Generator().manual_seed(int(seed))
    )
    noise = (
        (F.normalize(cells, dim=2) @ directions)
        .repeat_interleave(2, 0)
        .repeat_interleave(2, 1)
        .flatten(0, 1)
    )
    for _ in range(_MOST_OBJECTS):
        # The largest object that is mostly uncertain and not yet coloured.
        worth = (free * (2 * uncertain - 1)) @ members
        if worth.max() < 1:
            break
        inside = members[:, worth.argmax()] * free
        own_noise = inside @ noise
        scores = (inside @ probabilities).log() + _RANDOMNESS * own_noise / own_noise.std()
        ab = ab.lerp((3 * scores).softmax(0) @ CENTRES, inside[:, None])
        free = free - inside
    return ab
