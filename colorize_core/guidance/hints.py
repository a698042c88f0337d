"""Hints: a dab of colour fills the object that it lies on."""

from dataclasses import replace

import torch
from torch import Tensor

from ..errors import InputError
from ..imaging.filters import size_of
from ..imaging.flow import follow
from ..imaging.pictures import Photo, Picture
from ..models.dino import kernel
from ..prediction import ColorFrame, Frame, Hints, Patch, Prediction, Progress, no_progress
from .spreading import embedding_of, points_of, spread
from .strokes import Strokes, read_strokes

_MOST_POINTS = 600


def apply_hints(
    prediction: Prediction,
    hints: Picture | None = None,
    *,
    strokes: Picture | None = None,
    color: str | None = None,
    within: Picture | None = None,
    frame: int | None = None,
    progress: Progress = no_progress,
) -> Prediction:
    """Give objects the colours painted on them. Calls can be chained.

    Give an RGBA overlay as `hints`; or a painted picture as `hints` and a `strokes` mask (1 where
    painted); or a `strokes` mask and a hex `color`. Nothing changes where the mask `within` is 0.
    `frame` picks one photo of the batch; without it they all get the hints, or a film's first frame.
    """
    frames = list(prediction.frames)
    if frame is None and frames[0].starts_shot is not None:
        frame = 0
    numbers = range(len(frames)) if frame is None else [check_frame(frame, len(frames))]
    painted = read_strokes(hints, strokes, color, within, len(numbers), frames[0].size)
    keys = {number: f for number, f in enumerate(frames) if isinstance(f, ColorFrame)}
    for number, own in zip(numbers, painted, strict=True):
        # A shot starts and ends on key frames, so the nearest key frame is in the same shot.
        key = number if number in keys else min(keys, key=lambda key: abs(key - number))
        frames[key] = hint_one(keys[key], own, None if key == number else frames[number])
        progress(number + 1, len(frames))
    return replace(prediction, frames=tuple(frames))


def check_frame(frame: int, count: int) -> int:
    if not 0 <= frame < count:
        raise InputError(
            f"The hints are for frame {frame}, but the frames run from 0 to {count - 1}."
        )
    return frame


def hint_one(color: ColorFrame, strokes: Strokes, painted_on: Frame | None = None) -> ColorFrame:
    """`painted_on` is a nearby frame of the same shot, if the strokes were not painted on this one."""
    size = size_of(color.ab)
    ab, weight = strokes.reduced(size)
    within = strokes.within
    if painted_on is not None:
        ab, weight = follow(torch.cat([ab * weight, weight], 1), painted_on, color).split(2, 1)
        ab, weight = ab / weight.clamp(min=1e-3), (weight > 0.5 * weight.max()).float()
        if within:
            moved = follow(within.reduced(size)[:, :1], painted_on, color)
            within = Photo(moved[0].permute(1, 2, 0))
    if not weight.any():
        return color
    if within:
        patch = Patch(within, *_solve(color, Hints(color.ab, ab, weight)))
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
    points = points_of(embedding_of(color, "Hints"))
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
