"""The people in a photo. Asked about a face, the object model outlines its figure very surely."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..imaging.filters import Size
from ..imaging.masks import Place, smoothed, value_at
from ..models.objects.sam import Embedding
from .materials import Faces, heads

WHOLE_PRINT = 0.8  # a share of the picture; a larger mask is the print itself
NEARLY = -1.5  # a mask nearly holds what has this logit


class Person(NamedTuple):
    """On the object model's grid."""

    face: Tensor
    head: Tensor  # with hair and hat
    figure: Tensor  # logits


class People:
    def __init__(self, faces: Faces, grid: Size, embedding: Embedding) -> None:
        rows, columns = grid
        self._nobody = torch.full(embedding.grid, -10.0)
        self.each: list[Person] = []
        for (y, x, _), head in zip(faces, heads(faces, grid, embedding.grid), strict=True):
            masks = embedding.masks([(x / columns, y / rows)])
            areas = (masks > 0).float().mean((1, 2))
            figure = smoothed(masks[(areas * (areas < WHOLE_PRINT)).argmax()], 1)
            self.each.append(Person(*head, figure))

    def cover(self) -> Tensor:
        """How far each pixel lies on anybody, 0..1."""
        return torch.stack([self._nobody, *(each.figure for each in self.each)]).amax(0).sigmoid()

    def divided(self, place: Place, figure: Tensor) -> tuple[Tensor, Tensor]:
        """`figure`, the largest mask at `place`, with its person; and where other people are."""
        claims = [float(value_at(person.figure, place)) for person in self.each]
        owner = others = self._nobody
        for person, claim in zip(self.each, claims, strict=True):
            # A skirt may lie beyond what its face vouches for, and yet vouch for that face.
            vouched = max(claims) < 0 and (figure[person.face] > 0).float().mean() > 0.5
            if 0 < claim == max(claims) or vouched:
                owner = owner.maximum(person.figure)
            elif claim < 0:
                others = others.maximum(person.figure)
        foreign = others > owner.maximum(figure - 1).clamp(min=0)
        return figure.maximum(owner), foreign

    def barred(self, place: Place, figure: Tensor) -> Tensor:
        """The figure's head if the place is not on it, or else its face if the place is not on that.

        Dark hair is very like a dark coat, and on a faded print a face is like a cap.
        """
        barred = torch.zeros_like(figure)
        for face, head, _ in self.each:
            if (figure & face).sum() > 0.3 * face.sum() and not value_at(face, place):
                barred |= face if value_at(head, place) else head
        return barred
