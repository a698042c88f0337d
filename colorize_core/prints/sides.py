"""Looks inwards from a print's four sides, and moves them to the edges that are seen there.

Sides come in the order top, left, bottom, right. An oval's are its quarters.
"""

from dataclasses import replace

import cv2
import numpy as np

from .placement import Placement

# Where each side is looked at, from -1 to 1. Its ends may be rounded, or under photo corners.
_ALONG = np.linspace(-0.7, 0.7, 40)
_STRAIGHT = 0.15  # degrees; a smaller tilt cannot be measured
_STEP = 0.25  # pixels


def strips(place: Placement, picture: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """(4, depths, places along the side, C): `picture` at these many pixels inside each side."""
    points = []
    for side in map(place.turned, range(4)):
        shrunk = 1 - depths[:, None, None] / [side.width / 2, side.height / 2]
        if place.oval:
            way = _ALONG * (np.pi / 4 / _ALONG[-1])
            own = np.c_[np.sin(way), -np.cos(way)] * shrunk
        else:
            own = np.stack(np.broadcast_arrays(_ALONG, -shrunk[..., 1]), 2)
        points.append(side.to_scan(own) - 0.5)
    at = np.concatenate(points).astype(np.float32)
    found = cv2.remap(picture, at[..., 0], at[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return found.reshape(4, len(depths), len(_ALONG), -1)


def first_depths(found: np.ndarray) -> np.ndarray:
    """(4, along): the first depth's index at which strips (4, depths, along) are true, or inf."""
    return np.where(found.any(1), found.argmax(1), np.inf)


def fit_lines(
    place: Placement, edges: np.ndarray, slack: float
) -> tuple[np.ndarray, float, np.ndarray]:
    """The straight lines of one tilt that most of `edges` (4, along) keep to, within `slack` pixels.

    Gives each line's depth, their tilt in degrees, and how far each edge lies inside its line.
    """
    lengths = np.array([place.width, place.height] * 2)[:, None]
    along, known = _ALONG * lengths / 2, np.isfinite(edges)
    # Unknown edges are spread out far away, so that they agree with nothing.
    edges = np.where(known, edges, 1e3 * (1 + np.arange(len(_ALONG))))
    tilts = np.zeros(1) if place.oval else np.radians(np.arange(-5, 5.1, 0.25))
    level = (edges - tilts[:, None, None] * along).astype(np.float32)
    votes = (1 - np.abs(level[..., None] - level[..., None, :]) / (2 * slack)).clip(0).sum(
        3
    ) * known
    best = votes.max(2).sum(1).argmax()
    tilt, level = tilts[best], level[best]
    near = known & (np.abs(level - level[range(4), votes[best].argmax(1), None]) <= slack)

    def mean(values: np.ndarray) -> np.ndarray:
        return (values * near).sum(1, keepdims=True) / near.sum(1, keepdims=True).clip(1)

    if not place.oval and (spread := (along - mean(along)) * near).any():
        tilt = (spread * edges).sum() / (spread**2).sum()
    level = edges - tilt * along
    return mean(level)[:, 0], float(np.degrees(tilt)), level - mean(level)


def moved_in(place: Placement, depths: np.ndarray, tilt: float = 0.0) -> Placement:
    sides = np.array([place.width, place.height])
    top, left, bottom, right = np.minimum(depths, 0.4 * sides.min())
    x, y = place.to_scan(np.array([left - right, top - bottom]) / sides).tolist()
    width, height = (sides - [left + right, top + bottom]).tolist()
    angle = place.angle + tilt if abs(place.angle + tilt) > _STRAIGHT else 0.0
    return replace(place, centre=(x, y), width=width, height=height, angle=angle)


def snapped(place: Placement, off: np.ndarray) -> Placement:
    """Each side moved to where the picture has half replaced the paper, to a fraction of a pixel.

    `off` is each pixel's distance from the paper's colour, in tolerances.
    """
    depths = np.arange(-3, 4.1, _STEP)
    profiles = np.median(strips(place, off, depths)[..., 0], 2)
    inner = profiles[:, depths > 0].max(1, keepdims=True)
    found = depths[(profiles >= inner / 2).argmax(1)] - _STEP / 2
    return moved_in(place, np.where(inner[:, 0] > 1, found, 0))
