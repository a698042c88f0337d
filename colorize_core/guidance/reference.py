"""Takes colours from another picture: place by place where the two are alike, and object by object."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from ..errors import ColorizeWarning, InputError
from ..imaging import lab
from ..imaging.filters import size_of
from ..imaging.mattes import Matte
from ..imaging.pictures import Photo, Picture, Pictures
from ..models.colorizer import Colorizer
from ..models.objects.loading import SegmenterSource
from ..prediction import ColorFrame
from ..prints.toning import color_evidence
from . import matching
from .edits import Spot
from .fills import filled, stacked
from .matching import Matches, Reference, Source, by_cell, position_axes
from .materials import SKIN, heads, probability
from .pairing import Cast, cast_of, pairs
from .selection import selector_for
from .spreading import spread

# How loosely a cell holds to the colour that it asks for, and a near match does.
_NOISE = (0.25, 3.0)
_TONED, _ONE_HUE = 0.8, 0.9  # `color_evidence`, and the mean colour's share of the mean chroma
_MOST_OBJECTS = 10
_SAME_COLOR = 12.0  # a*b* units
_FEWEST_MATCHES = 0.015  # a share of the cells


class NoMatchWarning(ColorizeWarning):
    """Nothing in a photo is like anything in its reference, so its colours stay as predicted."""


def encode_reference(reference: Picture, colorizer: Colorizer) -> Reference:
    photos = Pictures(reference, "reference")
    ignored = position_axes(colorizer)
    return Reference.joined([_encode_one(photo, colorizer, ignored) for photo in photos])


def _encode_one(photo: Photo, colorizer: Colorizer, ignored: Tensor) -> Reference:
    features = colorizer.embed(photo)
    pixels = photo.reduced(colorizer.input_size(photo.size))
    ab = lab.rgb_to_lab(pixels[:, : photo.colors].expand(1, 3, -1, -1))[:, 1:]
    evidence = color_evidence(photo)
    # Blue sky over brown earth follows lightness as a tone does, but has two hues.
    one_hue = ab.mean((2, 3)).norm() > _ONE_HUE * (chroma := ab.norm(dim=1)).mean()
    faint = chroma.quantile(0.95) < _SAME_COLOR
    if chroma.max() < 1 or (evidence is not None and evidence < _TONED and (one_hue or faint)):
        raise InputError("The reference has no colour, or only one tone. Give a colour photo.")
    cells = Reference.of(features, ab, pixels[:, -1:] if photo.has_alpha else None, ignored)
    return replace(
        cells, sources=(Source(photo, size_of(features), colorizer.find_faces(features)),)
    )


def match_one(
    frame: ColorFrame, reference: Reference, strength: float, segmenter: SegmenterSource
) -> tuple[ColorFrame, bool]:
    """The frame with the reference's colours, and whether anything matched."""
    matches = Matches(frame.latents_for("References"), reference)
    matched, near = matches.above(matching.MATCH), matches.above(matching.NEAR)
    predicted = by_cell(frame.ab, matches.grid)
    # A cell with no match asks to stay as it is, which keeps its neighbours' change off it.
    noise = _NOISE[0] + (_NOISE[1] - _NOISE[0]) * (near * (1 - matched))[:, 0]
    wanted = predicted.lerp(matches.color, matched * matches.use)
    ab = spread(frame.ab, matches.points, matches.known, predicted, wanted, noise)
    change = (ab - frame.ab) * strength
    result = frame.recolored(lambda before: before + change)

    # Outlines would differ from one frame of a film to the next, and take seconds for each.
    objects = [] if frame.shot is not None else list(_objects(frame, matches, reference, segmenter))
    for matte, color in objects:
        patch = filled(frame, matte, color.view(1, 2, 1, 1))
        patch = replace(
            patch,
            ab=frame.ab.lerp(patch.ab, strength),
            detail=1 + (patch.detail - 1) * strength,
            spill=None if patch.spill is None else patch.spill * strength,
        )
        result = replace(result, patches=stacked(result.patches, patch))
    return result, bool(objects) or bool((matched * matches.use).mean() > _FEWEST_MATCHES)


def _objects(
    frame: ColorFrame, matches: Matches, reference: Reference, segmenter: SegmenterSource
) -> Iterator[tuple[Matte, Tensor]]:
    """Each object that has its like in the reference, of another colour; and that a*b*."""
    rows, columns = matches.grid
    similarities = matches.similarity + _by_person(frame, matches, reference, segmenter)
    similarity, theirs = similarities.max(1)
    # Where each cell's match finds its own best match. Two dresses cannot both claim one.
    back = similarities.argmax(0)[theirs]
    colors, usable = reference.color[theirs], reference.use[theirs, 0] > 0.5
    predicted = by_cell(frame.ab, matches.grid)
    latents = frame.latents_for("References")
    skin = probability(latents, SKIN, matches.grid).flatten()
    mutual = usable & (back == torch.arange(len(back))) & (similarity > matching.OBJECT)
    change = (colors - predicted).norm(dim=1)
    urgency = mutual * (change > _SAME_COLOR) * (skin < 0.55) * similarity * change.clamp(max=30)
    for _, head in heads(latents.faces, matches.grid, matches.grid):
        urgency[head.flatten()] = 0  # a head is too varied for one colour
    taken = torch.zeros_like(mutual)
    for _ in range(_MOST_OBJECTS):
        if not urgency.any():
            return
        row, column = divmod(first := int(urgency.argmax()), columns)
        selector = selector_for(frame, "References", segmenter)
        matte = selector.select(Spot((column + 0.5) / columns, (row + 0.5) / rows))
        cover = by_cell(matte.reduced(selector.grey), matches.grid)[:, 0]
        urgency[first], urgency[cover > 0.3] = 0, 0
        inside = cover > 0.6
        votes = inside & usable & (cover[back] > 0.3)
        if votes.sum() < max(3, 0.6 * int(inside.sum())) or taken[inside].float().mean() > 0.5:
            continue
        agree = torch.cdist(colors[votes], colors[votes]) < _SAME_COLOR + 0.2 * colors[votes].norm(
            dim=1, keepdim=True
        )
        most = agree[agree.sum(1).argmax()]
        color = colors[votes][most].mean(0)
        if (
            similarity[votes].mean() > matching.OBJECT
            and most.float().mean() > 0.55
            and (color - predicted[inside].mean(0)).norm() > _SAME_COLOR / 2
        ):
            taken |= inside
            yield matte, color


def _by_person(
    frame: ColorFrame, matches: Matches, reference: Reference, segmenter: SegmenterSource
) -> Tensor | float:
    """What to add to the similarities, so that a person's clothes match those of their own like."""
    if not frame.latents_for("References").faces or not any(
        each.faces for each in reference.sources
    ):
        return 0
    ours = Cast.of(selector_for(frame, "References", segmenter).people, matches.grid)
    theirs = cast_of(reference, segmenter)
    paired = pairs(ours, theirs, matches)
    # Whoever is paired loses with all else; whoever is not, with other people's clothes.
    rivals = paired.amax(1, keepdim=True).maximum(theirs.bodies.sum(0))
    return matching.PAIRED * ours.bodies.T @ (2 * paired @ theirs.bodies - rivals)


def warn_of_no_match(what: str) -> None:
    warnings.warn(
        f"Nothing in {what} matches the reference, so the colours are the predicted ones. "
        "Give a reference that shows the same people or things.",
        NoMatchWarning,
        stacklevel=2,
    )
