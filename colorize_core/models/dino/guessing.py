"""Gives each object whose colour cannot be known one believable colour, and not the grey average.

Place by place, a bold guess would change hue within a dress and stain a crowd. So the hue is chosen
once for each segment, and only a segment that holds together takes it.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.bins import CENTRES, hue_certainty, share_out
from ...imaging.filters import smoothstep
from .segments import Segments

_CHROMA = CENTRES.norm(dim=1)
_ANGLES = torch.arange(12) * torch.pi / 6
_ALIKE = (2 * ((_ANGLES[:, None] - _ANGLES).cos() - 1)).exp()  # (hues, hues)
DRAWS = 1 + len(_ANGLES)  # whether an object is dyed, and each hue
# (bins, hues): how well each bin stands for each hue that can be chosen.
_OF_HUE = (6 * ((CENTRES[:, 1].atan2(CENTRES[:, 0])[:, None] - _ANGLES).cos() - 1)).exp()
# Grey under warm light, skin, wood and earth lie between grey and tan or straw. The rest is dyed.
_PLAIN = (torch.linspace(0, 1, 33)[:, None, None] * torch.tensor([[14, 32], [0, 26]])).flatten(0, 1)
_DYED = smoothstep(torch.cdist(CENTRES, _PLAIN).amin(1), 4, 14)

# Each pair is where something starts to count, and wholly does.
_HOLDS_TOGETHER = (0.33, 0.42)  # a segment's cohesion
_SAME_OBJECT = (0.28, 0.55)  # two segments' likeness
_MAY_BE_DYED, _SHOWS, _IS_DYED = (0.12, 0.3), (0.1, 0.35), (0.1, 0.6)  # probabilities
_KNOWN = (0.55, 0.75)  # certainty of hue; grass and sky keep their own variety
_TYPICAL = (0.7, 0.9)  # the overlap of a place's distribution with its segment's; a hand's is less
_NOTICED, _BACKDROP = (0.0, 0.03), (0.1, 0.3)  # shares of the photo
_ONE_PIECE = 0.52  # the likeness above which a segment takes a larger one's hue
_STRENGTH = 0.75  # of the usual colour of that hue
_GARISH = (28.0, 12.0)  # chroma, for a garment and for a backdrop
# In log-odds. A hue loses once another object has it, and if it would be a faint red, which passes
# for sepia or for skin.
_VARIETY, _FAINT_RED = 0.8, 0.6
# It gains if the object shows it without a guess, or had it earlier in this shot.
_OWN, _MEMORY = 0.8, 8.0
# A seed's noise on the log-odds of dye and of each hue.
_DARING, _RANDOMNESS = 0.6, 1.5
# The certainty of a hue that it keeps: of what may be skin or wood, and of what is surely dyed.
_KEPT, _SURELY_DYED = (0.6, 0.82), (0.6, 0.8)


def guess(
    ab: Tensor,
    probabilities: Tensor,
    segments: Segments,
    earlier: Tensor | None = None,
    noise: Tensor | None = None,
) -> Tensor:
    """Change `ab` (places, 2), which was taken from `probabilities` (places, bins).

    In a film, `earlier` (places, 2) is the colour that each place has had in its shot. With a seed's
    `noise` (places, DRAWS), each object draws its colour instead of taking the likeliest.
    """
    pooled = segments.mean(probabilities)
    dyed, certainty = pooled @ _DYED[:, None], hue_certainty(pooled)
    scores = ((pooled * _DYED) @ _OF_HUE + 1e-5).log()
    if noise is None:
        scores += _OWN * smoothstep(segments.mean(_hues_shown(ab)), *_SHOWS)
    else:
        # All or nothing, since half of a drawn hue on half of the likeliest is mauve.
        margin = certainty - _KEPT[0] - (_KEPT[1] - _KEPT[0]) * smoothstep(dyed, *_SURELY_DYED)
        certainty = (_by_object(margin, segments) > 0).float()
        luck, by_hue = _standardised(segments.mean(noise)).split([1, len(_ANGLES)], 1)
        dyed = (dyed.logit(1e-6) + _DARING * (1 + luck)).sigmoid()
        scores += _RANDOMNESS * _standardised(by_hue @ _ALIKE)
    if earlier is not None:
        scores += _MEMORY * segments.mean(_hues_shown(earlier))

    doubt = (1 - smoothstep(certainty, *_KNOWN)) * smoothstep(dyed, *_MAY_BE_DYED)
    trust = doubt * smoothstep(segments.cohesion[:, None], *_HOLDS_TOGETHER)
    strength = smoothstep(dyed, *_IS_DYED)
    most = _GARISH[0] + (_GARISH[1] - _GARISH[0]) * smoothstep(segments.areas, *_BACKDROP)
    scores -= _FAINT_RED * (1 - trust * strength * most / _GARISH[0]) * _ANGLES.cos().relu()
    hues = _hues(scores, dyed, segments)
    colors = _colors(pooled, hues, strength, most, segments.mean(ab))

    typical = smoothstep(pooled.sqrt() @ probabilities.sqrt().T, *_TYPICAL)
    shares = (segments.members * trust * typical).T
    # Folds and highlights have less chroma, as the model has it.
    shading = (
        ((probabilities @ _CHROMA)[:, None] / (pooled @ _CHROMA + 1e-6)).clamp(0.4, 1.2).sqrt()
    )
    return ab * (1 - shares.sum(1, keepdim=True)) + (shares * shading) @ colors


def _hues_shown(ab: Tensor) -> Tensor:
    """(places, hues): how far each place is dyed in each hue."""
    bins, shares = share_out(ab)
    return ((shares * _DYED[bins])[..., None] * _OF_HUE[bins]).sum(1)


def _hues(scores: Tensor, dyed: Tensor, segments: Segments) -> Tensor:
    """Each segment's hue, the largest choosing first. Most things have the same likeliest one."""
    # A dress that is split in two must not get two hues.
    same, areas = smoothstep(segments.likeness, *_SAME_OBJECT), segments.areas
    scores = _by_object(scores, segments)
    seen = smoothstep(dyed, *_SHOWS) * smoothstep(areas, *_NOTICED)
    hues, used = torch.full((len(scores),), -1), torch.zeros_like(scores)
    for segment in areas[:, 0].argsort(descending=True):
        likeness, larger = (segments.likeness[segment] * (hues >= 0)).max(0)
        own = (scores[segment] - _VARIETY * used[segment].clamp(-3, 1)).argmax()
        hues[segment] = hues[larger] if likeness > _ONE_PIECE else own
        # The hue then counts for less elsewhere, and for more on what may be of this object.
        used += seen[segment] * (1 - 4 * same[segment]).outer(_ALIKE[hues[segment]])
    return hues


def _by_object(values: Tensor, segments: Segments) -> Tensor:
    """(segments, C) as their means over the segments that may be of one object."""
    weights = smoothstep(segments.likeness, *_SAME_OBJECT) * segments.areas.T
    return F.normalize(weights, p=1, dim=1) @ values


def _colors(pooled: Tensor, hues: Tensor, strength: Tensor, most: Tensor, own: Tensor) -> Tensor:
    """Each segment's plain colour, dyed in its hue up to the chroma `most`, or that of its `own`."""
    dye = _mean(pooled * _DYED * _OF_HUE.T[hues].square())
    chroma = dye.norm(dim=1, keepdim=True) + 1e-6
    strength = strength * (most / chroma).clamp(max=_STRENGTH)
    # A strong blue has a positive a*, which in a paler one would be violet.
    dye[:, :1] -= dye[:, :1].minimum(-dye[:, 1:] / 2).relu() * (1 - strength / 2)
    colors = _mean(pooled * (1 - _DYED)) * (1 - strength) ** 2 + dye * strength
    return colors + ((own - colors) * dye).sum(1, keepdim=True).relu() * dye / chroma.square()


def _standardised(noise: Tensor) -> Tensor:
    return F.normalize(noise, dim=1) * noise.shape[1] ** 0.5


def _mean(weights: Tensor) -> Tensor:
    return F.normalize(weights, p=1, dim=1) @ CENTRES
