"""Steady colour for film: key frames are smoothed over time, and the rest follow by optical flow."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, pairwise

import cv2
import numpy as np

from ..imaging.filters import Size, resize, size_of
from ..imaging.flow import find_flow, levelled, to_array, to_tensor, warp
from ..prediction import ColorFrame, Frame
from .anchors import Anchors, planes, with_anchors, with_planes
from .shots import up_to_keys

# The most that a key frame keeps of the one before it, where the two line up.
_MEMORY = 0.55
# Levelled frames that differ by this much after alignment no longer show the same thing.
_MISMATCH = 14.0
_PIXELS = 160 * 160


def stabilize_stream(frames: Iterable[Frame], anchors: Mapping[int, Anchors]) -> Iterator[Frame]:
    """Holds only the frames since the last key frame. `anchors` is by shot."""
    for shot, in_shot in groupby(frames, lambda frame: frame.shot or 0):
        last: ColorFrame | None = None
        for count, (*between, key) in enumerate(up_to_keys(in_shot, 1)):
            assert isinstance(key, ColorFrame)
            key = with_anchors(key, anchors.get(shot, {}))
            if last is None:
                last = _steady(key, to_array(resize(planes(key), _working_size(key))))
            else:
                *bridged, last = _bridge(last, between, key, min(_MEMORY, count / (count + 1)))
                yield from bridged
            yield last


def _bridge(
    first: ColorFrame, between: list[Frame], last: ColorFrame, memory: float
) -> list[ColorFrame]:
    """The frames after `first` up to `last`, coloured from both."""
    size = size_of(first.ab)
    views = [levelled(frame.lightness, size) for frame in (first, *between, last)]
    *forward, (carried, fit) = _carry(to_array(planes(first)), views)
    if last.reach is not None:  # the user's own strokes are not averaged away
        fit = fit * (1 - to_array(resize(last.reach, size)))
    ab = to_array(resize(planes(last), size))
    ab = ab + (carried - ab) * (memory * fit)
    backward = list(_carry(ab, views[:0:-1]))[::-1]

    colors = []
    for step, (frame, (early, early_fit), (late, late_fit)) in enumerate(
        zip(between, forward, backward, strict=True), 1
    ):
        early_weight = (len(between) + 1 - step) * (early_fit + 0.05)
        late_weight = step * (late_fit + 0.05)
        colors.append(
            _steady(frame, early + (late - early) * (late_weight / (early_weight + late_weight)))
        )
    return [*colors, _steady(last, ab)]


def _carry(ab: np.ndarray, views: list[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """`ab` of the first view as each later one sees it, and how well (0..1) the two then agree."""
    total = np.zeros((*views[0].shape, 2), np.float32)
    for before, now in pairwise(views):
        # Steps are added up and the colour is moved once, since each move blurs it.
        step = find_flow(now, before)
        total = step + warp(total, step)
        error = cv2.blur(cv2.absdiff(warp(views[0], total), now), (7, 7)).astype(np.float32)
        yield warp(ab, total), np.exp(-np.square(error / _MISMATCH))[..., None]


def _working_size(color: ColorFrame) -> Size:
    scale = (_PIXELS / color.lightness.numel()) ** 0.5
    height, width = (round(side * scale) for side in size_of(color.lightness))
    return height, width


def _steady(frame: Frame, ab: np.ndarray) -> ColorFrame:
    lightness = resize(frame.lightness, (ab.shape[0], ab.shape[1]))
    color = to_tensor(ab)
    return with_planes(frame.become(ColorFrame, lightness=lightness, ab=color), color)
