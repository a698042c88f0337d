"""Grows a mask by the pieces of its figure that are of the same stuff: a bodice by its skirt."""

import torch
from torch import Tensor

from ..imaging.filters import smoothstep
from ..imaging.masks import Place, deepest, depth, share_of, value_at
from .evidence import LIKELY, LOGITS, OTHER, POSSIBLE, SAME, Evidence
from .people import NEARLY, WHOLE_PRINT

_MOST_PIECES = 6
_TRINKET = (0.045, 0.07)  # shares of its figure: a piece is surely small, and surely not
_USUAL_TEXTURE = 0.42  # between two pieces of one figure
_TEXTURE_WEIGHT = 0.4


def grown(
    evidence: Evidence, mask: Tensor, figure: Tensor, like: Tensor, place: Place, barred: Tensor
) -> tuple[Tensor, Tensor]:
    """The larger mask, and the likeness to all of its pieces."""
    # On a damaged print the largest mask may be the print itself, which vouches for nothing.
    least = OTHER if (figure > 0).float().mean() < WHOLE_PRINT else SAME
    tones = evidence.tone[mask > 0].quantile(torch.tensor([0.1, 0.9]))
    left, first_like = (figure > NEARLY) & (like > least) & ~barred, like
    others: list[Place] = []
    for _ in range(_MOST_PIECES):
        inside = mask > 0
        side = float(inside.sum()) ** 0.5
        if not (found := deepest(left & ~inside, 1, max(2, 0.05 * side))):
            break
        part, middle, its_figure = evidence.masks(found)
        # A sleeve in shadow is unlike its shirt, but its own outline takes in the shirt.
        joined = share_of(inside, middle > 0) > 0.15 and share_of(middle > 0, barred) < 0.05
        own_like = evidence.likeness(part > 0).maximum(like)
        piece = middle.minimum((own_like - (0.35 if joined else 0.55)) * LOGITS)
        if not (new := (piece > 0) & ~inside).any():
            break
        fit = first_like[new].median() + _kinship(evidence, new, inside)
        if (
            fit - (0 if joined else _apartness(evidence, new, tones, figure)) > least
            and share_of(new, barred) < 0.3
            and share_of(new, figure > NEARLY) > 0.5
            and (value_at(its_figure, place) > NEARLY or share_of(new, figure > 2) > 0.8)
            and depth(~inside, edge=False)[new].min() < 0.3 * side
        ):
            mask, like = mask.maximum(piece), like.maximum(evidence.likeness(new) * (piece > -2))
            if (its_figure > 0).sum() < 2 * (figure > 0).sum():
                left |= (its_figure > 0) & (figure <= NEARLY) & (like > LIKELY) & ~barred
                figure = figure.maximum(its_figure)
        else:
            left &= ~new
            others += found
    others += deepest((figure > 0) & (mask < 0) & barred, 1, 2)
    others += deepest((figure > 0) & (mask < 0) & (like < POSSIBLE), 2, 2)
    return redrawn(evidence, mask, place, others), like


def redrawn(evidence: Evidence, mask: Tensor, place: Place, others: list[Place]) -> Tensor:
    """Asked about many places at once, the object model draws a far surer edge."""
    inside = mask > 0
    masks = evidence.masks([place, *deepest(inside, 6, 2)], others)
    overlaps = ((masks > 0) & inside).sum((1, 2)) / ((masks > 0) | inside).sum((1, 2))
    return masks[overlaps.argmax()].clamp(-6, 6) + mask.clamp(-1, 3)


def _kinship(evidence: Evidence, piece: Tensor, rest: Tensor) -> Tensor:
    """What to add to a piece's likeness: more for the same weave, and less if it is probably a hand."""
    texture = evidence.embedding.similarity(piece, rest) - _USUAL_TEXTURE
    more_skin = (evidence.skin[piece].mean() - evidence.skin[rest].mean() - 0.12).relu()
    return _TEXTURE_WEIGHT * max(texture, -0.15) - more_skin


def _apartness(evidence: Evidence, piece: Tensor, tones: Tensor, figure: Tensor) -> Tensor:
    """What counts against a piece with an outline of its own. A small one is often a belt or a glove."""
    tone = evidence.tone[piece].median()
    small = 1 - smoothstep(piece.sum() / (figure > 0).sum(), *_TRINKET)
    return 1.5 * (tone - tone.clamp(*tones)).abs() + 0.22 * small
