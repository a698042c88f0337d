"""Sums up painted pixels as a few samples, each with what the model says of its place."""

from dataclasses import dataclass, fields

import torch
from torch import Tensor

from ..imaging.filters import size_of
from ..imaging.masks import pieces
from ..prediction import Hints

_MOST_SAMPLES = 600
_GRID = 8


@dataclass(frozen=True)
class Dabs:
    """One row for each sample. A dab is one sample, and a long stroke several."""

    pixels: Tensor  # (M,): the working pixel that stands for it
    stroke: Tensor  # (M,): the number of its connected stroke
    places: Tensor  # (M, 2): x and y in fractions of the photo
    wanted: Tensor  # (M, 2): a*b*
    predicted: Tensor  # (M, 2)
    traits: Tensor  # (M, C): its rows of the table that `of` was given

    @classmethod
    def of(cls, hints: Hints, traits: Tensor) -> "Dabs":
        """`traits` (pixels, C) describes each working pixel."""
        height, width = size_of(hints.ab)
        pixels = hints.weight.flatten().nonzero()[:, 0]
        stroke = pieces(hints.weight[0, 0] > 0).flatten()[pixels]
        at = torch.stack([pixels % width, pixels // width], 1)
        wanted = hints.unhinted.lerp(hints.ab, hints.weight)
        colors = [each[0].flatten(1).T[pixels] for each in (wanted, hints.unhinted)]
        table = torch.cat([(at + 0.5) / torch.tensor([width, height]), *colors, traits[pixels]], 1)
        group = _group(at, stroke, colors[0])
        sizes = group.bincount()
        means = torch.zeros(len(sizes), table.shape[1]).index_add_(0, group, table) / sizes[:, None]
        off_centre = (table[:, :2] - means[group, :2]).norm(dim=1)
        middle = (group * 2 + off_centre.double()).argsort()[sizes.cumsum(0) - sizes]
        return cls(pixels[middle], stroke[middle], *means.split([2, 2, 2, traits.shape[1]], 1))

    def __getitem__(self, chosen: Tensor) -> "Dabs":
        return Dabs(*(getattr(self, each.name)[chosen] for each in fields(self)))

    @property
    def change(self) -> Tensor:
        return self.wanted - self.predicted

    @property
    def coverage(self) -> float:
        """The share of the picture's squares, eight to a side, that hold a sample."""
        return len((self.places * _GRID).long().unique(dim=0)) / _GRID**2


def _group(at: Tensor, stroke: Tensor, ab: Tensor) -> Tensor:
    """Number the painted pixels by stroke, block and rough colour, in blocks large enough to be few."""
    corners = torch.zeros(int(stroke.max()) + 1, 2, dtype=torch.long)
    corners.scatter_reduce_(0, stroke[:, None].expand(-1, 2), at, "amin", include_self=False)
    if len(corners) > _MOST_SAMPLES // 2:  # a spray, whose specks are not dabs of their own
        stroke = torch.zeros_like(stroke)
    at, side = at - corners[stroke], 7
    while True:
        keys = stroke
        for digit in (*(at // side).T, *((ab / (2 * side)).round().long() + 16).T):
            keys = keys * 1024 + digit
        found, group = keys.unique(return_inverse=True)
        if len(found) <= _MOST_SAMPLES:
            return group
        side += side // 2
