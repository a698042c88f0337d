"""Takes out of a garment's mask what is not its cloth, and mends the mask's flaws."""

import torch
from torch import Tensor

from ..imaging.filters import smoothstep
from ..imaging.masks import Place, deepest, pieces, smoothed, value_at
from .evidence import DETAIL, LOGITS, Evidence

_MOST_INTRUDERS = 2


def cleared(evidence: Evidence, mask: Tensor, like: Tensor, place: Place) -> Tensor:
    """Without hands and collars: small things with outlines of their own, unlike the cloth."""
    inside = mask > 0
    skin = evidence.skin - evidence.skin[inside].median()
    lighter = evidence.tone - evidence.tone[inside].quantile(0.8)
    oddness = (skin / 0.12).maximum(lighter / 0.15 * (like < 0.8))
    left = inside & (oddness > 1)
    for _ in range(_MOST_INTRUDERS):
        if not (found := deepest(left, 1, 1.5)):
            break
        part = evidence.masks(found)[0]
        spots = pieces(left)
        left &= (spots != value_at(spots, found[0])) & (part <= 0)
        if (
            (part > 0).sum() < DETAIL * inside.sum()
            and oddness[part > 0].median() > 0.85
            and (part > 1).sum() > 0.55 * (part > -1).sum()
            and value_at(part, place) < 0
        ):
            mask = mask.minimum(-part)
    return mask


def trimmed(evidence: Evidence, mask: Tensor, like: Tensor) -> Tensor:
    """Without lace, buttons and badges: what is both unlike the cloth and of another tone."""
    low, high = evidence.tone[mask > 0].quantile(torch.tensor([0.1, 0.9]))
    outlying = smoothstep(evidence.tone - high, 0.12, 0.3)  # what is darker may be only a fold
    outlying += 0.4 * smoothstep(low - evidence.tone, 0.2, 0.4)
    return mask.minimum((like - 0.25 - 0.55 * outlying) * LOGITS)


def tidied(evidence: Evidence, mask: Tensor, place: Place) -> Tensor:
    """Without specks, and without small holes that look like their surroundings."""
    mask = mask.clone()
    value_at(mask, place).clamp_(min=0.1)
    area = float((mask > 0).sum())
    islands, holes = pieces(mask > 0), pieces(mask <= 0)
    specks = islands.flatten().bincount() < 0.02 * area
    specks[[0, int(value_at(islands, place))]] = False
    sizes = holes.flatten().bincount()
    around = smoothed(evidence.tone * (mask > 0), 3) / smoothed(mask > 0, 3).clamp(min=1e-3)
    contrast = holes.flatten().bincount((evidence.tone - around).abs().flatten()) / sizes
    gaps = (sizes < 0.02 * area) & (contrast < 0.07)
    gaps[0] = False
    return mask.masked_fill(specks[islands], -2).masked_fill(gaps[holes], 2)
