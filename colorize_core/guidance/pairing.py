"""Pairs a photo's people with those of its reference, so that each is dressed as their own like.

By look alone, a dark dress is more like the groom's suit than the bride's gown.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.filters import Size
from ..models.objects.loading import SegmenterSource
from . import matching
from .matching import Matches, Reference, Source
from .people import People


class Cast(NamedTuple):
    """(people, cells): how far each of the encoder's cells lies on each person."""

    faces: Tensor
    heads: Tensor
    bodies: Tensor

    @classmethod
    def of(cls, people: People, grid: Size) -> "Cast":
        faces, heads, figures = map(torch.stack, zip(*people.each, strict=True))
        figures = (figures > 0) & (figures == figures.amax(0))
        masks = faces, heads & figures, figures & ~heads
        return cls(*(matching.by_cell(mask[None].float(), grid).T for mask in masks))


def cast_of(reference: Reference, segmenter: SegmenterSource) -> Cast:
    """Outlined only once, and only when a photo has people to pair them with."""

    def outlined(source: Source) -> Cast:
        photo, grid, faces = source
        if not faces:
            return Cast(*torch.zeros(3, 0, grid[0] * grid[1]))
        return Cast.of(People(faces, grid, segmenter().embed(photo)), grid)

    casts = reference.memo.once(Cast, lambda: list(map(outlined, reference.sources)))
    return Cast(*(torch.block_diag(*part) for part in zip(*casts, strict=True)))


def pairs(ours: Cast, theirs: Cast, matches: Matches) -> Tensor:
    """(our people, theirs): 1 where two are taken for one."""
    # Only the deepest of the encoder's blocks tells a man's head from a woman's.
    deep = [cells[:, -cells.shape[1] // 3 :] for cells in matches.features]
    looks = sum(
        F.normalize(first.square() @ deep[0]) @ F.normalize(second.square() @ deep[1]).T
        for first, second in ((ours.faces, theirs.faces), (ours.heads, theirs.heads))
    )
    # Clothes count only if they may be the very same.
    matched = [(matches.similarity * (body > 0.5)).amax(1) for body in theirs.bodies]
    clothes = F.normalize(ours.bodies.square(), p=1) @ torch.stack(matched, 1)
    scores = looks / 2 + 2 * (clothes - matching.MATCH[0]).relu()
    scores *= scores > matching.PERSON
    paired = torch.zeros_like(scores)
    while scores.any():
        one, other = divmod(int(scores.argmax()), scores.shape[1])
        paired[one, other], scores[one], scores[:, other] = 1, 0, 0
    return paired
