"""Hints: a dab of another colour fills the object that it lies on, and stays there.

A dab that is only a little off the predicted colour says something of the light, and so spreads.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from ..imaging import kernel, lab
from ..imaging.filters import as_image, resize, size_of, smoothstep
from ..imaging.flow import follow
from ..imaging.masks import depth, pieces
from ..imaging.mattes import Combined, Matte, Outline, Stencil
from ..imaging.pictures import Photo
from ..models.objects.loading import SegmenterSource
from ..prediction import ColorFrame, Frame, Hints, Patch
from .corrections import POINTS, correction, traits
from .dabs import Dabs
from .edits import Spot
from .fills import filled, stacked
from .selection import Selector, selector_for
from .strokes import Strokes

# A change of up to this many a*b* units is slight.
_SLIGHT = 11.0
# Beside slight dabs, one up to this change spreads too if the others foretell this share of it.
_STRONGEST_LIGHT, _FORETOLD = 30.0, 0.15
# From the first change the dab's colour starts to replace the model's on its object, not just shift it.
_OVERRULE = (15.0, 35.0)
# With paint in this share of the picture's squares, dabs hem each other in and need no outlines.
_DENSE = 0.5
# A stroke this deep, in working pixels, is a painted area: all of it takes its colour.
_AREA = 8


def hint_one(
    color: ColorFrame, strokes: Strokes, painted_on: Frame, segmenter: SegmenterSource
) -> ColorFrame:
    """`painted_on` is this frame, or a nearby one of the same shot."""
    size = size_of(color.ab)
    ab, weight = strokes.reduced(size)
    within = strokes.within
    if painted_on.number != color.number:
        motion = painted_on.lightness, color.lightness
        ab, moved = follow(torch.cat([ab * weight, weight], 1), *motion).split(2, 1)
        ab, weight = ab / moved.clamp(min=1e-3), (moved > 0.5 * moved.max()) * weight.max()
        if within:
            within = Photo(follow(within.reduced(size)[:, :1], *motion)[0].permute(1, 2, 0))
    if not weight.any():
        return color
    color.latents_for("Hints")
    selector = partial(selector_for, color, "Hints", segmenter)
    hints = Hints(color.ab, ab, weight)
    if within is None:
        return _with_earlier(color, hints, selector)

    stencil = Stencil(within)
    if strokes.fills_within:
        patches = [filled(color, stencil, (ab * weight).sum((2, 3), True) / weight.sum())]
    else:
        ab, reach, patches = _solve(color, hints, selector, stencil)
        patches = [Patch(stencil, ab, reach, 1, detail=1), *patches]
    # Nothing may change outside the mask, not even to clear a halo.
    return replace(color, patches=(*color.patches, *(replace(p, spill=None) for p in patches)))


def _with_earlier(color: ColorFrame, hints: Hints, selector: Callable[[], Selector]) -> ColorFrame:
    """Solves them together with the earlier strokes, whose patches are made anew."""
    kept = color.patches
    if earlier := color.hints:
        ab = hints.ab.where(hints.weight > 0, earlier.ab)
        hints = Hints(earlier.unhinted, ab, earlier.weight.maximum(hints.weight))
        kept = tuple(patch for patch in kept if patch.within not in earlier.mattes)
    ab, reach, patches = _solve(color, hints, selector)
    # Away from their own hints, patches follow the picture beneath them.
    kept = tuple(replace(p, ab=p.ab + (1 - p.reach) * (ab - color.ab)) for p in kept)
    for patch in patches:
        kept = stacked(kept, patch)
    return replace(
        color,
        ab=ab,
        hints=replace(hints, mattes=tuple(patch.within for patch in patches)),
        reach=reach if color.reach is None else reach.maximum(color.reach),
        patches=kept,
    )


def _solve(
    color: ColorFrame, hints: Hints, selector: Callable[[], Selector], limit: Matte | None = None
) -> tuple[Tensor, Tensor, list[Patch]]:
    """The new a*b*, how far the dabs decide it, and a patch for each object that they recolour."""
    table = traits(color.latents_for("Hints"), hints.unhinted)
    dabs = Dabs.of(hints, table)
    free = torch.ones(len(dabs.stroke), dtype=torch.bool)
    objects: list[tuple[Matte, Tensor]] = []
    if dabs.coverage < _DENSE:
        free = dabs.change.norm(dim=1) <= _SLIGHT
        objects = [
            (Combined((matte,), limit=limit), own)
            for matte, own in _objects(color, hints, dabs, selector)
        ]
    ab, reach = _spread(hints.unhinted, table, dabs[free])
    shared = torch.zeros_like(free)
    if objects and free.any():
        people = resize(selector().people.cover()[None, None], size_of(ab))
        shared = _shared(dabs, [own for _, own in objects], people.flatten()[dabs.pixels] < 0.5)
        if shared.any():
            wider, its_reach = _spread(hints.unhinted, table, dabs[free | shared])
            ab, reach = wider.lerp(ab, people), its_reach.lerp(reach, people)
    color, patches = replace(color, ab=ab), []
    for matte, own in objects:
        patch = _patch(color, hints.unhinted, table, matte, dabs[own])
        patches.append(replace(patch, ab=patch.ab.lerp(ab, 0.5)) if shared[own].all() else patch)
    return ab, reach, patches


def _shared(dabs: Dabs, objects: list[Tensor], off_people: Tensor) -> Tensor:
    """The dabs that tell of the light too, since those on other things lean the same way."""
    shared, size = torch.zeros_like(off_people), dabs.change.norm(dim=1)
    for own in objects:
        others = dabs[~own & (off_people | (size <= _SLIGHT))]
        foretold = correction(dabs.traits, others.traits, others.change)
        shared |= own & ((foretold * dabs.change).sum(1) > _FORETOLD * size.square())
    return shared & off_people & (size < _STRONGEST_LIGHT)


def _spread(ab: Tensor, table: Tensor, dabs: Dabs) -> tuple[Tensor, Tensor]:
    values = torch.cat([dabs.change, torch.ones_like(dabs.change[:, :1])], 1)
    change, reach = as_image(correction(table, dabs.traits, values), size_of(ab)).split(2, 1)
    return ab + change, reach.clamp(0, 1).square()


def _objects(
    color: ColorFrame, hints: Hints, dabs: Dabs, selector: Callable[[], Selector]
) -> Iterator[tuple[Matte, Tensor]]:
    """The object under each dab that is not slight, with the dabs that lie on it."""
    painted = hints.weight[0, 0] > 0
    strokes, depths = pieces(painted), depth(painted)
    grey = lab.lightness_to_grey(color.lightness)
    # From the middle of each stroke outwards, since its rim may stray.
    urgency = depths.flatten()[dabs.pixels] * (dabs.change.norm(dim=1) > _SLIGHT)
    while urgency.any():
        first = int(urgency.argmax())
        x, y = dabs.places[first].tolist()
        matte: Matte = selector().select(Spot(x, y))
        stroke = dabs.stroke == dabs.stroke[first]
        if urgency[first] > _AREA:
            area = (strokes == dabs.stroke[first]) - 0.5
            matte = Combined((matte, Outline.snapped(area, selector().grey)))
        own = matte.reduced(grey).flatten()[dabs.pixels] > 0.5
        own[first] = True
        urgency[own] = 0
        # A stroke that is mostly on this object only slipped over its edge.
        same = stroke & ((dabs.wanted - dabs.wanted[first]).norm(dim=1) < _SLIGHT)
        if own[same].float().mean() >= 0.5 or same.sum() <= 4:
            urgency[same] = 0
        yield matte, own


def _patch(color: ColorFrame, unhinted: Tensor, table: Tensor, matte: Matte, dabs: Dabs) -> Patch:
    """Each pixel of the object follows the dabs on it that are most like it."""
    size = dabs.change.norm(dim=1, keepdim=True)
    values = torch.cat([dabs.wanted, dabs.change, smoothstep(size, *_OVERRULE)], 1)
    mean = values.mean(0)
    fields = mean + kernel.regress(
        table[None, :, POINTS], dabs.traits[None, :, POINTS], (values - mean)[None]
    )
    wanted, change, overruled = as_image(fields[0], size_of(unhinted)).split(2, 1)
    patch = filled(color, matte, wanted)
    overruled = overruled.clamp(0, 1)
    detail = 1 - float(mean[-1]) * (1 - patch.detail)
    return replace(patch, ab=(unhinted + change).lerp(patch.ab, overruled), detail=detail)
