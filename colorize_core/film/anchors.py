"""Carries the colours that the user gave a frame to the other key frames of its shot.

Each is matched with that frame itself, never with the one before, so the colours cannot drift.
"""

from collections.abc import Iterable
from dataclasses import replace

import torch
from torch import Tensor

from ..guidance import matching
from ..guidance.matching import Matches, Reference
from ..imaging import kernel, lab
from ..imaging.filters import size_of, smoothstep
from ..prediction import ColorFrame, Frame, with_patch

# A shot's hinted frames by number; the other key frames take their colours from the nearest ones.
Anchors = dict[int, Reference]

_DECIDED = (0.35, 0.6)
_NOISE = 0.1
_NEAREST = 4


def find_anchors(frames: Iterable[Frame]) -> dict[int, Anchors]:
    """Each shot's hinted frames."""
    anchors: dict[int, Anchors] = {}
    for frame in frames:
        if isinstance(frame, ColorFrame) and (flat := flattened(frame)).reach is not None:
            features, use = frame.latents_for("Hints").features, smoothstep(flat.reach, *_DECIDED)
            anchor = Reference.of(features, planes(flat), use)
            anchors.setdefault(frame.shot or 0, {})[frame.number] = anchor
    return anchors


def with_anchors(frame: ColorFrame, anchors: Anchors) -> ColorFrame:
    """Flattened, with each anchor in turn, since they may be about different objects.

    The nearest has the last word, and the frame's own hints overrule them all.
    """
    frame = flattened(frame)
    others = sorted(anchors.keys() - {frame.number}, key=lambda other: abs(other - frame.number))
    color, reach = planes(frame), torch.zeros(()) if frame.reach is None else frame.reach
    free = 1 - smoothstep(reach, *_DECIDED)
    for other in reversed(others[:_NEAREST]):
        found, share = _tracked(frame, anchors[other])
        color = color.lerp(found, share * free)
    return with_planes(frame, color)


def _tracked(frame: ColorFrame, anchor: Reference) -> tuple[Tensor, Tensor]:
    """The anchor's colour for each pixel, and how far the pixel is on a thing that was hinted."""
    matches = Matches(frame.latents_for("Hints"), anchor)
    use = matches.use * matches.above(matching.TRACKED)
    values = torch.cat([matches.color * use, use, torch.ones_like(use)], 1)
    fields = kernel.regress(matches.points[None], matches.known[None], values[None], _NOISE)
    color, used, total = fields.mT.unflatten(2, size_of(frame.ab)).split([3, 1, 1], 1)
    return color / used.clamp(min=0.1), smoothstep(used / total.clamp(min=0.1), 0.3, 0.55)


def flattened(frame: ColorFrame) -> ColorFrame:
    """With its patches laid on at the working size, which is all that can move with the picture."""
    if not frame.patches:
        return frame
    grey, reach = lab.lightness_to_grey(frame.lightness), frame.reach
    color = plain = planes(replace(frame, ab=frame.despilled))
    for patch in frame.patches:
        inside = patch.within.reduced(grey)
        own = planes(replace(frame, ab=patch.ab, lift=patch.lift))
        color = with_patch(color, plain, own, patch.reach, inside)
        reach = (patch.reach * inside).maximum(torch.zeros(()) if reach is None else reach)
    return replace(with_planes(frame, color), reach=reach, patches=())


def planes(frame: ColorFrame) -> Tensor:
    """(1, 3, h, w): a*, b*, and the change of L*."""
    lift = torch.zeros_like(frame.ab[:, :1]) if frame.lift is None else frame.lift
    return torch.cat([frame.ab, lift], 1)


def with_planes(frame: ColorFrame, color: Tensor) -> ColorFrame:
    ab, lift = color.split(2, 1)
    return replace(frame, ab=ab, lift=lift if lift.any() else None)
