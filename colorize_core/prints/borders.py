"""Finds a print's picture within a narrow border: a white edge, a mount or a plate's black rim.

Whatever lies further out, such as a deckle, a ruled line or a sliver of the lid, does not matter.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .placement import Placement
from .sides import first_depths, fit_lines, moved_in, snapped, strips

# Shares of the print's shorter side: the widest border, and how far in its plain part may start.
_WIDEST, PLAIN_WITHIN = 0.2, 0.07
# A border keeps within this distance of its colour in L*a*b*: the first if smooth, the last if rough.
_TOLERANCE = (3.0, 7.0)
_PLAIN = 0.6  # the share of a ring round the print that has the border's colour
_LINE = 5  # pixels; anything thinner is a rule, writing or dust
_SLACK = 2.0  # pixels by which the picture's edge may stray from a straight line


def _colors(place: Placement, picture: np.ndarray) -> list[np.ndarray]:
    """The colour of each plain ring near the print's edge, the innermost first."""
    depths = np.arange(0.5, 1 + PLAIN_WITHIN * min(place.width, place.height))
    rings = strips(place, picture, depths).swapaxes(0, 1).reshape(len(depths), -1, picture.shape[2])
    usual = np.median(rings, 1)
    shares = (np.linalg.norm(rings - usual[:, None], axis=2) < _TOLERANCE[0] + 1).mean(1)
    chosen: list[int] = []
    for depth in np.argsort(-shares, kind="stable")[: (shares > _PLAIN).sum()]:
        if all(np.linalg.norm(usual[depth] - usual[n]) > _TOLERANCE[1] for n in chosen):
            chosen.append(depth)
    return [usual[depth] for depth in sorted(chosen, reverse=True)]


def within_border(place: Placement, picture: np.ndarray, is_print: bool) -> Placement | None:
    """Unless `place` of the L*a*b* `picture` is known to be a print, all four edges must show."""
    for color in _colors(place, picture):
        if inner := _within(place, picture, color, is_print):
            return inner
    return None


def _within(
    place: Placement, picture: np.ndarray, color: np.ndarray, is_print: bool
) -> Placement | None:
    depths = np.arange(0.5, _WIDEST * min(place.width, place.height) + 2 * _LINE)
    distance = np.linalg.norm(strips(place, picture, depths) - color, axis=3)
    tolerance = float(np.clip(4 * np.median(distance[distance < _TOLERANCE[1]]), *_TOLERANCE))
    bare = distance < tolerance
    begun = np.logical_or.accumulate(bare[:, 1:] & bare[:, :-1], 1)
    thick = ~sliding_window_view(bare[:, 1:], _LINE, 1).any(3)
    edges = first_depths(begun[:, : thick.shape[1]] & thick) + 1
    widths, tilt, inside = fit_lines(place, edges, _SLACK)

    followed, crossed = (np.abs(inside) <= _SLACK).mean(1), (inside < -_SLACK).mean(1)
    # Where the picture has the border's tone, as a white sky does, its edge is hidden.
    shown = (followed > 0.25) & (followed > crossed) & (begun[:, len(depths) // 2].mean(1) > 0.8)
    if is_print:
        shown &= crossed < 0.15
        if shown.sum() < 3 or np.sort(followed)[1:].mean() < 0.6 or abs(tilt) > 2.5:
            return None
        usual = np.median(widths[shown])
        # A straight edge far inside the others is a horizon.
        shown &= (widths < 1.5 * usual + _SLACK) | (followed > 0.9) & (np.arange(4) == 2)
        widths = np.where(
            shown, widths, np.minimum(usual, np.quantile(edges.clip(max=1e3), 0.1, 1))
        )
    elif not shown.all() or followed.mean() < 0.7 or widths[1::2].max() > 4 * widths[1::2].min():
        return None
    off = np.linalg.norm(picture - color, axis=2) / tolerance
    return snapped(moved_in(place, widths, tilt), off)
