"""Chooses the parts of a photo that are coloured again from close up, within a budget of cells.

Lengths here are in cells of the base pass, and a zoom is how many cells a close-up has for each.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...imaging.filters import Box, Size
from .faces import Face


class Budget(NamedTuple):
    """Cells for each kind of close-up."""

    whole: int
    figures: int
    faces: int


BUDGETS = {
    "auto": Budget(0, 1000, 1000),
    "high": Budget(1450, 1800, 3000),
    "highest": Budget(2600, 2600, 6000),
}

# A close-up must show this much more than the pass before it.
_LEAST_GAIN = 1.35
# Enlarging the photo's own pixels beyond this many to a cell shows nothing new.
_FEWEST_PIXELS = 5
# Top, left, bottom and right of a face's centre, in its heights: down to the hands, the head with its
# hair, and from the brows to the chin.
_FIGURE = np.array([-1.1, -1.9, 4.2, 1.9])
_HEAD = np.array([-1.0, -0.9, 0.8, 0.9])
_FACE = np.array([-0.32, -0.44, 0.56, 0.44])
# With a face this many cells high, a figure's hair and hands get their own colour.
_FIGURE_FACE = 4.5
_HEAD_SIDES = (9, 22)  # cells; many faces get the first, and few the second
# A panorama is cut into pieces of about this shape, but no more than so many.
_WIDEST, _MOST_PIECES = 2.7, 3


class CloseUp(NamedTuple):
    box: Box
    grid: Size  # the encoder's cells

    def zoom(self, base: Size) -> float:
        return self.grid[0] / ((self.box.bottom - self.box.top) * base[0])

    def shows(self, face: Face, base: Size) -> bool:
        top, left, bottom, right = self.box
        return top < face.y / base[0] < bottom and left < face.x / base[1] < right

    def in_base(self, face: Face, base: Size) -> Face:
        """Where a face that was found in this close-up lies in the base pass."""
        top, left, bottom, right = self.box
        y, x = face.y / self.grid[0] * (bottom - top), face.x / self.grid[1] * (right - left)
        return Face((top + y) * base[0], (left + x) * base[1], face.height / self.zoom(base))


def choose_close_ups(
    faces: list[Face],
    base: Size,
    size: Size,
    budget: Budget,
    faces_in: Callable[[CloseUp], list[Face]],
) -> list[CloseUp]:
    """The widest first. `faces` and the grid `base` are the base pass's, and `size` the photo's."""
    sharpest = math.sqrt(math.prod(size) / math.prod(base)) / _FEWEST_PIXELS
    chosen: list[CloseUp] = []

    def zoom_at(face: Face) -> float:
        return max([1, *(each.zoom(base) for each in chosen if each.shows(face, base))])

    def add(edges: np.ndarray, zoom: float, before: float) -> bool:
        zoom = min(zoom, sharpest)
        if worthwhile := zoom >= _LEAST_GAIN * before and _sides(edges).min() * zoom >= 6:
            chosen.append(_close_up(edges, zoom, base, size))
        return worthwhile

    def seen_closer(close_up: CloseUp) -> list[Face]:
        """It shows small faces better, and some that the wider view missed."""
        found = [close_up.in_base(face, base) for face in faces_in(close_up)]
        return [face for face in faces if not close_up.shows(face, base)] + found

    for edges in _pieces(base):
        if add(edges, math.sqrt(budget.whole / _sides(edges).prod()), 1):
            faces = seen_closer(chosen[-1])

    groups = _groups([f for f in faces if f.height * zoom_at(f) * _LEAST_GAIN < _FIGURE_FACE], base)
    area = sum(_sides(edges).prod() for edges, _ in groups)
    for edges, members in groups:
        wanted = _FIGURE_FACE / float(np.median([face.height for face in members]))
        if add(edges, min(wanted, math.sqrt(budget.figures / area)), zoom_at(members[0])):
            faces = seen_closer(chosen[-1])

    side = int(np.clip(math.sqrt(budget.faces / max(len(faces), 1)), *_HEAD_SIDES))
    left = budget.faces // side**2
    for face in sorted(faces, key=lambda face: -face.height):
        # A face that is large enough for its teeth to show is always looked at by itself.
        small = face.height * zoom_at(face) < _FIGURE_FACE
        extent, before = (_HEAD, zoom_at(face)) if small else (_FACE, 0)
        zoom = side / (_sides(extent)[0] * face.height)
        if left and add(_round(face, extent, base), zoom, before):
            left -= 1
    return chosen


def _sides(edges: np.ndarray) -> np.ndarray:
    return edges[2:] - edges[:2]


def _round(face: Face, extent: np.ndarray, base: Size) -> np.ndarray:
    """Top, left, bottom and right."""
    return (np.tile(face[:2], 2) + extent * face.height).clip(0, np.tile(base, 2))


def _pieces(base: Size) -> Iterator[np.ndarray]:
    """The whole photo; a panorama in overlapping pieces, since attention's cost is quadratic."""
    along = int(base[1] > base[0])
    count = min(math.ceil(max(base) / min(base) / _WIDEST), _MOST_PIECES)
    for number in range(count):
        edges = np.array([0.0, 0, *base])
        edges[along::2] = (np.array([number - 0.1, number + 1.1]) / count).clip(0, 1) * base[along]
        yield edges


def _groups(faces: list[Face], base: Size) -> list[tuple[np.ndarray, list[Face]]]:
    """Figures that touch share a close-up: its edges, and their faces."""
    groups: list[tuple[np.ndarray, list[Face]]] = []
    waiting = [(_round(face, _FIGURE, base), [face]) for face in faces]
    while waiting:
        edges, members = waiting.pop()
        for number, (other, others) in enumerate(groups):
            if (edges[:2] < other[2:]).all() and (other[:2] < edges[2:]).all():
                joined = np.r_[np.minimum(edges, other)[:2], np.maximum(edges, other)[2:]]
                waiting.append((joined, members + others))
                del groups[number]
                break
        else:
            groups.append((edges, members))
    return groups


def _close_up(edges: np.ndarray, zoom: float, base: Size, size: Size) -> CloseUp:
    """On whole pixels, so that MergeLAB lays it exactly where it was cut."""
    pixels = np.tile(size, 2)
    box = Box(*((edges / np.tile(base, 2) * pixels).round() / pixels).tolist())
    rows, columns = (_sides(edges) * zoom).round().astype(int).tolist()
    return CloseUp(box, (rows, columns))
