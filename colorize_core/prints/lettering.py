"""Finds level lines of light lettering in a grey picture, whose tones run from 0 to 100."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

_HEIGHTS = (5, 80)  # of a letter, in pixels
_FEWEST_MARKS = 3
# A logistic regression on a line's traits, from docs/training-data/fit_lettering.py.
_WEIGHTS = np.r_[
    [1.57, -0.52, -0.57, 1.48, -0.81, -1.75, 1.19, -0.68, 1.03],  # shape
    [-0.38, -30.5, 0.14, 10.8, -3.15, -0.37, 1.69],  # ink
    [-1.35, 3.11, 0.91],  # place
]
_BIAS = -5.50


class Line(NamedTuple):
    rows: slice  # with room for tall letters and tails
    columns: slice
    size: float  # the usual letter's height
    white: int  # the tone of its ink
    clutter: float  # all the marks in and round it, for each of its own
    traits: np.ndarray  # of its marks' shapes, its ink, and its place in the picture

    @property
    def logit(self) -> float:
        """Above 0 for lettering, and below for the gaps in foliage, a fence or a row of windows."""
        return float(self.traits @ _WEIGHTS + _BIAS)

    @property
    def is_sure(self) -> bool:
        """A row of a halftone's dots can score well, but has others all round it."""
        return self.logit > 0 and self.clutter < 2

    def is_within(self, other: "Line") -> bool:
        start, stop = other.columns.start - other.size, other.columns.stop + other.size
        level = abs(self.rows.stop - other.rows.stop) < other.size
        return level and start <= self.columns.start and self.columns.stop <= stop

    def adjoins(self, other: "Line") -> bool:
        """It is the same line as `other`, or the next above or below."""
        near = abs(self.rows.stop - other.rows.stop) < 3 * other.size
        apart = self.columns.start > other.columns.stop or other.columns.start > self.columns.stop
        return near and not apart and abs(self.white - other.white) < 10


def lines_in(tones: np.ndarray, strokes: np.ndarray, first_row: int = 0) -> Iterator[Line]:
    """Each row of marks on one baseline. `strokes` is true on marks, from `first_row` down."""
    _, labels, stats, _ = cv2.connectedComponentsWithStatsWithAlgorithm(
        strokes.view(np.uint8), 8, cv2.CV_32S, cv2.CCL_GRANA
    )
    left, top, width, height, area = stats.T
    # In small type, a whole word runs together.
    is_letter = (height >= _HEIGHTS[0]) & (height <= _HEIGHTS[1]) & (width < 6 * height)
    is_letter[0] = False
    letters = np.flatnonzero(is_letter & (6 * area > width * height))
    for own in (letters[row] for row in _rows_of(stats[letters])):
        start, end = left[own].min(), (left + width)[own].max()
        size, foot = (
            np.sort(height[own])[len(own) // 2],
            np.sort((top + height)[own])[len(own) // 2],
        )
        if end - start < 3 * size or width[own].sum() < 0.4 * (end - start):
            continue
        rows = slice(max(foot - int(1.6 * size), 0), min(foot + size // 2 + 1, len(labels)))
        chosen = np.zeros(len(stats), np.uint8)
        chosen[own] = 1
        ink = chosen.take(labels[rows, start:end].astype(int))
        at = slice(rows.start + first_row, rows.stop + first_row), slice(start, end)
        white, inked = _ink_traits(tones[at], ink, size)
        beside = strokes[max(rows.start - size // 2, 0) : rows.stop + size // 2, start:end]
        clutter = beside.sum() / area[own].sum()
        is_low = foot + first_row > 0.75 * len(tones)
        off_centre = abs((start + end) / tones.shape[1] - 1)
        traits = [
            *_shape_traits(stats[own], size, foot),
            *inked,
            np.log(clutter),
            is_low * max(0, 1 - off_centre / 0.15),  # where subtitles are
            is_low,
        ]
        yield Line(*at, float(size), white, clutter, np.array(traits))


def _rows_of(stats: np.ndarray) -> list[np.ndarray]:
    """The numbers of the marks in each chain of neighbours that are of a height and on a level."""
    left, top, width, height, _ = stats.T.tolist()
    open_rows: dict[int, list[int]] = {}  # by the foot of the last letter that stood on the line
    rows = []
    for n in np.argsort(left).tolist():
        foot, tall = top[n] + height[n], height[n]
        for step in 0, -1, 1:
            if (row := open_rows.get(foot + step)) and (
                left[n] - left[last := row[-1]] - width[last] < 2.2 * min(tall, height[last])
                and 0.55 < tall / height[last] < 1.8
            ):
                row.append(n)
                break
        else:
            rows.append([n])
            open_rows[foot] = rows[-1]
    return [np.array(row) for row in rows if len(row) >= _FEWEST_MARKS]


def _shape_traits(stats: np.ndarray, size: int, foot: int) -> list[float]:
    left, top, width, height, area = stats.T
    length, fill = left[-1] + width[-1] - left[0], area / (width * height)
    alike = np.abs(height[:, None] - height) <= size // 12
    return [
        np.log(len(stats)),
        np.log(length / size),
        np.log(size),
        (top + height == foot).mean(),
        alike.mean(),
        width.sum() / length,
        (width < 0.45 * height).mean(),  # a fence
        (fill > 0.75).mean(),  # windows
        (fill < 0.35).mean(),  # twigs
    ]


def _ink_traits(tones: np.ndarray, ink: np.ndarray, size: int) -> tuple[int, list[float]]:
    near, far = (cv2.dilate(ink, np.ones((side, side), np.uint8)) for side in (3, 5))
    depth = cv2.distanceTransform(np.pad(ink, 1), cv2.DIST_L2, 3)
    whites = (tones * ink).max(0)
    whites = np.sort(whites[whites > 0]).astype(int)
    around = np.sort(tones[far > near] if (far > near).any() else tones.ravel())
    white, fringe = whites[len(whites) * 9 // 10], tones[near > ink]
    # Letters have two or three strokes one above the other, where most things have one.
    crossings = (ink[1:] > ink[:-1]).sum() / len(whites)
    return int(white), [
        white / 100,
        (white - whites[len(whites) // 2]) / 100,
        (white - int(around[len(around) * 7 // 10])) / 100,
        (white - (fringe.mean() if len(fringe) else white)) / 100,
        depth.max() / size,
        depth.max() / (depth.sum() / ink.sum()),
        crossings,
    ]
