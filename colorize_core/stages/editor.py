"""What the editor shows of a frame: the picture with its points, and a selection's outline."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ..guidance.colors import RGB
from ..guidance.edits import MAX_SPOTS, Point
from ..guidance.fills import stacked
from ..guidance.points import patch_for, selected
from ..guidance.selection import selector_for
from ..guidance.suggestions import likely_colors
from ..imaging.filters import Size
from ..imaging.masks import Place, contours
from ..imaging.pictures import Photo
from ..models.objects.loading import SegmenterSource
from ..prediction import ColorFrame
from .merge import merge_stream

# The longest side of the picture that follows each change, and of the one for a close look.
QUICK, SHARP = 1024, 3072
_SUGGESTIONS = 5


class Selection(NamedTuple):
    outline: list[list[Place]]
    likely: list[RGB]


class Canvas:
    """One frame before its points. Making it does the costly work, so that clicks are quick."""

    def __init__(self, frame: ColorFrame, segmenter: SegmenterSource) -> None:
        self._frame, self._selector = frame, selector_for(frame, "Points", segmenter)
        self._patch = lru_cache(MAX_SPOTS)(partial(patch_for, frame, selector=self._selector))
        self.before(QUICK)

    def before(self, side: int) -> np.ndarray:
        """The photo, no longer than `side`, as 8-bit (H, W, 1 or 3)."""
        return self._photo(side).pixels.numpy()

    def after(self, points: Sequence[Point], side: int) -> np.ndarray:
        patches = self._frame.patches
        for point in points:
            patches = stacked(patches, self._patch(point))
        frame = replace(self._frame, photo=self._photo(side), patches=patches)
        ((_, result),) = merge_stream([frame], 1, [None], False)
        return result.numpy()

    def selection(self, point: Point) -> Selection:
        """The point's colour plays no part."""
        cover = selected(self._selector, point).reduced(self._selector.grey)
        likely = likely_colors(self._frame, cover, _SUGGESTIONS)
        return Selection(contours(cover[0, 0] > 0.5), likely)

    def _photo(self, side: int) -> Photo:
        photo = self._frame.photo
        factor = max(1, max(photo.size) / side)
        if side > QUICK:  # a whole factor needs no full-size copy
            factor = math.ceil(factor)
        height, width = (max(1, int(n / factor)) for n in photo.size)
        size = height, width
        return self._frame.memo.once(("preview", size), lambda: _eight_bits(photo, size))


def _eight_bits(photo: Photo, size: Size) -> Photo:
    pixels = photo.reduced(size)[0, : photo.colors].mul_(255).round_().byte()
    return Photo(pixels.permute(1, 2, 0).contiguous())
