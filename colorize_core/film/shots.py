"""Finds a film's cuts and chooses its key frames."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import cv2
import numpy as np

from ..imaging.flow import find_flow, levelled, warp
from ..prediction import AnyFrame, Frame

_PIXELS = 72 * 96
# Frames whose difference stays above this after alignment show different things.
_CUT = 0.42
# A change that is gone again within this many frames is a flash or a splice, not a cut.
_FLASH_FRAMES = 2
# A key frame comes when the differences since the last one add up to this, within these bounds.
_KEY_CHANGE, _SHORTEST_GAP, _LONGEST_GAP = 1.2, 6, 12


def mark_shots(frames: Iterable[AnyFrame]) -> Iterator[AnyFrame]:
    """Each frame with `shot` and `is_key` set.

    A shot's first and last frames are always keys, so every other frame lies between two.
    """
    held: AnyFrame | None = None
    shot, gap, change = -1, 0, 0.0
    for frame, difference in _differences(frames):
        cut = difference is not None and difference > _CUT
        if held:
            yield replace(held, is_key=True) if cut else held
        shot, gap, change = shot + cut, gap + 1, change + (difference or 0)
        due = gap >= _LONGEST_GAP or (gap >= _SHORTEST_GAP and change >= _KEY_CHANGE)
        # A flash says nothing about colour, so it is not made a key.
        is_key = cut or (due and difference is not None)
        if is_key:
            gap, change = 0, 0.0
        held = replace(frame, shot=shot, is_key=is_key)
    if held:
        yield replace(held, is_key=True)


def up_to_keys(frames: Iterable[Frame], count: int) -> Iterator[list[Frame]]:
    """The stream in runs that each end on their `count`-th key frame; the last may be shorter."""
    run: list[Frame] = []
    for frame in frames:
        run.append(frame)
        if frame.is_key and sum(each.is_key for each in run) == count:
            yield run
            run = []
    if run:
        yield run


def by_nearest_key(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    """The stream in groups: a key frame, and the frames that are nearest to it, so of its shot."""
    group: list[Frame] = []
    before = -math.inf
    for run in up_to_keys(frames, 1):
        after = run[-1].number if run[-1].is_key else math.inf
        # By number, since the stream may be only parts of a film.
        earlier = sum(frame.number - before <= after - frame.number for frame in run)
        if group:
            yield group + run[:earlier]
        group, before = run[earlier:], after
    if group:
        yield group


def _differences(frames: Iterable[AnyFrame]) -> Iterator[tuple[AnyFrame, float | None]]:
    """How each frame differs from the last sound one; None for a flash."""
    window: deque[tuple[AnyFrame, np.ndarray]] = deque()
    before: np.ndarray | None = None
    for arriving in chain(frames, [None] * _FLASH_FRAMES):
        if arriving is not None:
            window.append((arriving, _thumbnail(arriving)))
        if not window or (arriving is not None and len(window) <= _FLASH_FRAMES):
            continue
        frame, now = window.popleft()
        difference = 1.0 if before is None else _difference(now, before)
        if (
            before is not None
            and difference > _CUT
            and any(_difference(later, before) <= _CUT for _, later in window)
        ):
            yield frame, None
        else:
            before = now
            yield frame, difference


def _thumbnail(frame: Frame) -> np.ndarray:
    scale = (_PIXELS / frame.lightness.numel()) ** 0.5
    height, width = (round(side * scale) for side in frame.lightness.shape[2:])
    return cv2.medianBlur(levelled(frame.lightness, (height, width)), 3)  # removes dust


def _difference(now: np.ndarray, before: np.ndarray) -> float:
    """The share of the picture's detail that motion cannot explain: 0 for none, about 1 for all."""
    aligned = warp(before, find_flow(now, before))
    first, second = (_detail(image) for image in (now, aligned))
    # The constant is the detail of grain alone, which no two frames share.
    return float(np.abs(first - second).mean() / (np.abs(first).mean() + np.abs(second).mean() + 2))


def _detail(image: np.ndarray) -> np.ndarray:
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 0.8)
    return smooth - cv2.GaussianBlur(smooth, (0, 0), 4)
