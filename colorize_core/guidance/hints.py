"""Hints: a dab of colour fills the object that it lies on."""

from dataclasses import replace

import torch
from torch import Tensor

from ..imaging import kernel
from ..imaging.filters import size_of
from ..imaging.flow import follow
from ..imaging.mattes import Stencil
from ..imaging.pictures import Photo
from ..models.objects.loading import SegmenterSource
from ..prediction import ColorFrame, Frame, Hints, Patch
from .spreading import spread
from .strokes import Strokes

_MOST_POINTS = 600


def hint_one(
    color: ColorFrame, strokes: Strokes, painted_on: Frame, segmenter: SegmenterSource
) -> ColorFrame:
    """`painted_on` is this frame, or a nearby one of the same shot."""
    size = size_of(color.ab)
    ab, weight = strokes.reduced(size)
    within = strokes.within
    if painted_on.number != color.number:
        motion = painted_on.lightness, color.lightness
        ab, weight = follow(torch.cat([ab * weight, weight], 1), *motion).split(2, 1)
        ab, weight = ab / weight.clamp(min=1e-3), (weight > 0.5 * weight.max()).float()
        if within:
            moved = follow(within.reduced(size)[:, :1], *motion)
            within = Photo(moved[0].permute(1, 2, 0))
    if not weight.any():
        return color
    if within:
        patch = Patch(Stencil(within), *_solve(color, Hints(color.ab, ab, weight)), 1)
        return replace(color, patches=(*color.patches, patch))

    hints = Hints(color.ab, ab, weight)
    if earlier := color.hints:
        hints = Hints(earlier.unhinted, earlier.ab.lerp(ab, weight), earlier.weight.maximum(weight))
    ab, reach = _solve(color, hints)
    # Away from their own hints, patches follow the picture beneath them.
    patches = tuple(replace(p, ab=p.ab + (1 - p.reach) * (ab - color.ab)) for p in color.patches)
    reach = reach if color.reach is None else reach.maximum(color.reach)
    return replace(color, ab=ab, hints=hints, reach=reach, patches=patches)


def _solve(color: ColorFrame, hints: Hints) -> tuple[Tensor, Tensor]:
    points = color.latents_for("Hints").points()
    pixels = hints.weight.flatten().nonzero()[:, 0]
    table = torch.cat([points, hints.unhinted[0].flatten(1).T, hints.ab[0].flatten(1).T], 1)[pixels]
    group = _group(pixels, hints.ab.shape[3], table[:, -2:])
    sums = torch.zeros(int(group.max()) + 1, table.shape[1]).index_add_(0, group, table)
    known, predicted, wanted = (sums / group.bincount()[:, None]).split([points.shape[1], 2, 2], 1)
    return spread(hints.unhinted, points, known, predicted, wanted, kernel.NOISE)


def _group(pixels: Tensor, width: int, ab: Tensor) -> Tensor:
    """Number the painted pixels by block and rough colour, in blocks large enough to be few."""
    side = 4
    while True:
        block = pixels // width // side * width + pixels % width // side
        shade = (ab / (4 * side)).round().long() + 8
        found, group = ((block * 17 + shade[:, 0]) * 17 + shade[:, 1]).unique(return_inverse=True)
        if len(found) <= _MOST_POINTS:
            return group
        side += side // 2
