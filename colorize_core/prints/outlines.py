"""Fits a rectangle or an oval to a mark on a page, and says how well the mark keeps to it."""

from dataclasses import dataclass

import cv2
import numpy as np

from .placement import Placement
from .sides import first_depths, fit_lines, moved_in, snapped, strips

# A side counts where the mark comes within this many pixels of it, plus this share for deckles.
_SLACK, _DECKLE = 1.5, 0.012
_STICKING_OUT = 0.12  # of a print's shorter side: photo corners, or writing that touches it
# A rounder oval is more likely a plate or a porthole.
_OVAL_SHAPES = (1.12, 1.8)
_BINS, _BETWEEN_CORNERS = 20, 0.8  # along each side, and the share of it that they cover


@dataclass(frozen=True, eq=False)
class Outline:
    place: Placement
    # The share of each side, or quarter of an oval, that the mark follows; the least first.
    support: np.ndarray

    @property
    def area(self) -> float:
        return self.place.width * self.place.height

    @property
    def is_sure(self) -> bool:
        """A white sky may hide one side of a print on a white page."""
        return bool(self.support[1] > 0.6 and self.support.mean() > 0.72)

    @property
    def stands_alone(self) -> bool:
        """Clear enough to be a print with no other beside it."""
        return bool(self.support[0] > 0.5 and self.support.mean() > 0.85)

    @property
    def is_true(self) -> bool:
        """Every side is straight from end to end."""
        return bool(self.support[0] > 0.9)

    def mask(self) -> np.ndarray:
        place, mask = self.place, np.zeros(self.place.scan, np.uint8)
        box = np.subtract(place.centre, 0.5).tolist(), (place.width, place.height), place.angle
        if place.oval:
            return cv2.ellipse(mask, box, (1,), cv2.FILLED)
        return cv2.fillConvexPoly(mask, cv2.boxPoints(box).round().astype(np.int32), (1,))


def outline_of(contour: np.ndarray, off: np.ndarray) -> Outline:
    """`contour` is (points, 2) in pixels of `off`, which is each one's distance from the paper."""
    points, hull = contour + 0.5, cv2.convexHull(contour)
    box = _placed(cv2.minAreaRect(hull), off, False)
    if len(hull) > 12:
        oval = _supported(_placed(cv2.fitEllipse(hull), off, True), points)
        short, long = sorted([oval.place.width, oval.place.height])
        if oval.support[0] > 0.75 and _OVAL_SHAPES[0] < long / short < _OVAL_SHAPES[1]:
            return Outline(snapped(oval.place, off), oval.support)
    rectangle = _supported(_tightened(box, off), points)
    return Outline(snapped(rectangle.place, off), rectangle.support)


def _placed(box: cv2.typing.RotatedRect, off: np.ndarray, oval: bool) -> Placement:
    (x, y), (width, height), angle = box
    place = Placement(off.shape[:2], (x + 0.5, y + 0.5), width + 1, height + 1, angle, oval)
    return place.turned(round(angle / 90))


def _slack(place: Placement) -> float:
    return _SLACK + _DECKLE * min(place.width, place.height)


def _tightened(box: Placement, off: np.ndarray) -> Placement:
    """The box round a mark, less what sticks out of its straight sides."""
    depths = np.arange(0.5, 1 + _STICKING_OUT * min(box.width, box.height))
    edges = first_depths(strips(box, off, depths)[..., 0] > 1)
    depths, tilt, inside = fit_lines(box, edges, _slack(box))
    straight = (np.abs(inside) < _slack(box)).mean(1) > 0.6
    return moved_in(box, depths * straight, tilt if straight.sum() > 1 else 0)


def _supported(place: Placement, points: np.ndarray) -> Outline:
    x, y = place.to_own(points[np.abs(place.outside(points)) < _slack(place)]).T
    # From 0 to 4 round the outline, starting at a corner.
    way: np.ndarray
    if place.oval:
        way = np.arctan2(y, x) / (np.pi / 2) + 2
    else:
        upright: np.ndarray = np.abs(x) > np.abs(y)
        way = np.where(upright, (x > 0) * 2, (y > 0) * 2 + 1)
        along = np.divide(np.where(upright, y, x), _BETWEEN_CORNERS)
        way = (way + (along + 1) / 2)[np.abs(along) < 1]
    followed = np.histogram(way, 4 * _BINS, (0, 4))[0] > 0
    return Outline(place, np.sort(followed.reshape(4, _BINS).mean(1)))
