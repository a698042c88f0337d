"""Finds a film's cuts and chooses its key frames."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import cv2
import numpy as np

from ..imaging.flow import find_flow, levelled, warp
from ..prediction import Frame

AnyFrame = TypeVar("AnyFrame", bound=Frame)

_PIXELS = 72 * 96
# Frames whose difference stays above this after alignment show different things.
_CUT = 0.42
# A change that is gone again within this many frames is a flash or a splice, not a cut.
_FLASH_FRAMES = 2
# A key frame comes when the differences since the last one add up to this, within these bounds.
_KEY_CHANGE, _SHORTEST_GAP, _LONGEST_GAP = 1.2, 6, 12


def mark_shots(frames: Iterable[AnyFrame]) -> Iterator[tuple[AnyFrame, bool]]:
    """Each frame with `starts_shot` set, and whether it is a key frame.

    A shot's first and last frames are always keys, so every other frame lies between two.
    """
    held: tuple[AnyFrame, bool] | None = None
    gap, change = 0, 0.0
    for frame, difference in _differences(frames):
        cut = difference is not None and difference > _CUT
        if held:
            yield held[0], held[1] or cut
        gap, change = gap + 1, change + (difference or 0)
        due = gap >= _LONGEST_GAP or (gap >= _SHORTEST_GAP and change >= _KEY_CHANGE)
        # A flash says nothing about colour, so it is not made a key.
        is_key = cut or (due and difference is not None)
        if is_key:
            gap, change = 0, 0.0
        held = replace(frame, starts_shot=cut), is_key
    if held:
        yield held[0], True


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
