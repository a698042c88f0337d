"""Fits a rectangle or an oval to a mark on a page, and says how well the mark keeps to it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from .placement import Placement

# A side counts where the mark comes within this many pixels of it, plus this share for deckles.
_SLACK, _DECKLE = 1.5, 0.012
_STRAIGHT = 0.25  # degrees; a smaller tilt cannot be measured
# A rounder oval is more likely a plate or a porthole.
_OVAL_SHAPES = (1.12, 1.8)
_BINS = 24  # along each side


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
        """Clear enough to be a print with no other beside it. A wide oval is a dish on a table."""
        is_dish = self.place.oval and self.place.width > self.place.height
        return bool(self.support[0] > 0.5 and self.support.mean() > 0.85 and not is_dish)

    def mask(self) -> np.ndarray:
        place, mask = self.place, np.zeros(self.place.scan, np.uint8)
        box = np.subtract(place.centre, 0.5).tolist(), (place.width, place.height), place.angle
        if place.oval:
            return cv2.ellipse(mask, box, (1,), cv2.FILLED)
        return cv2.fillConvexPoly(mask, cv2.boxPoints(box).round().astype(np.int32), (1,))


def outline_of(contour: np.ndarray, off: np.ndarray) -> Outline:
    """`contour` is (points, 2) in pixels of `off`, which is each one's distance from the paper."""
    points, hull = contour + 0.5, cv2.convexHull(contour)
    rectangle = _supported(_placed(cv2.minAreaRect(hull), off, False), points)
    if not rectangle.is_sure and len(hull) > 12:
        oval = _supported(_placed(cv2.fitEllipse(hull), off, True), points)
        short, long = sorted([oval.place.width, oval.place.height])
        if oval.support[0] > 0.75 and _OVAL_SHAPES[0] < long / short < _OVAL_SHAPES[1]:
            return oval
    return replace(rectangle, place=_snapped(rectangle.place, off))


def _placed(box: cv2.typing.RotatedRect, off: np.ndarray, oval: bool) -> Placement:
    (x, y), (width, height), angle = box
    place = Placement(off.shape[:2], (x + 0.5, y + 0.5), width + 1, height + 1, angle, oval)
    place = place.turned(round(angle / 90))
    return place if abs(place.angle) > _STRAIGHT else replace(place, angle=0.0)


def _supported(place: Placement, points: np.ndarray) -> Outline:
    slack = _SLACK + _DECKLE * min(place.width, place.height)
    x, y = place.to_own(points[np.abs(place.outside(points)) < slack]).T
    # From 0 to 4 round the outline, starting at a corner.
    way: np.ndarray
    if place.oval:
        way = np.arctan2(y, x) / (np.pi / 2) + 2
    else:
        way = np.where(np.abs(x) > np.abs(y), (x > 0) * 2, (y > 0) * 2 + 1)
        way = way + (np.clip(np.where(np.abs(x) > np.abs(y), y, x), -1, 0.999) + 1) / 2
    followed = np.histogram(way, 4 * _BINS, (0, 4))[0] > 0
    return Outline(place, np.sort(followed.reshape(4, _BINS).mean(1)))


def _snapped(place: Placement, off: np.ndarray) -> Placement:
    """Each side moved in to where the picture has half replaced the paper, to a fraction of a pixel."""
    depths, along = np.arange(-1.5, 4.1, 0.25), np.linspace(-0.9, 0.9, 48)
    half, edges = np.array([place.width, place.height]) / 2, np.zeros((2, 2))
    for axis, end in np.ndindex(2, 2):
        sign, own = 2 * end - 1, np.empty((len(depths), len(along), 2))
        own[..., axis], own[..., 1 - axis] = sign * (1 - depths[:, None] / half[axis]), along
        at = (place.to_scan(own) - 0.5).astype(np.float32)
        profile = cv2.remap(
            off, at[..., 0], at[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        profile = profile.mean(1)
        depth = depths[np.argmax(profile >= profile.max() / 2)] - 0.125
        edges[axis, end] = sign * (1 - np.clip(depth, 0, half[axis] / 2) / half[axis])
    (x, y), (width, height) = place.to_scan(edges.mean(1)), np.diff(edges)[:, 0] * half
    return replace(place, centre=(float(x), float(y)), width=float(width), height=float(height))
