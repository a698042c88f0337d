"""Finds the prints on an album page, a mount or a scanner's lid.

A page is one even colour round its rim, and all that is on it is a print or as thin as writing. A
photo with a window or a framed picture in it is not, so it stays one photo.
"""

import math

import cv2
import numpy as np

from ..imaging import lab
from ..imaging.pictures import Photo
from .outlines import Outline, outline_of
from .placement import Placement

# The page is looked at with about this many pixels to a side. Lengths below are in those pixels.
_SIDE, _GLANCE, _LEAST_SIDE = 640, 160, 64
# Paper keeps within this distance of its colour in L*a*b*: the first if smooth, the last if rough.
_TOLERANCE = (2.5, 7.0)
_EVEN_RIM = 0.7  # the share of the rim that is bare; prints may lie against the scanner's edge
# Shares of the page: a print among others, a print alone, and all else that is thicker than writing.
_SMALLEST, _SMALLEST_ALONE, _CLUTTER = 0.008, 0.06, 0.02
# A print with a narrower margin than this leaves is the whole photo.
_LARGEST = 0.88
_LONGEST = 4.0  # a print's length over its width
_CONTRAST = 4.0  # the least deviation of L* in a picture
_DEPTH = 3  # a lid, a page, and a print's white border
_RULE = 3  # the width of a line that is ruled round a print


def find_prints(scan: Photo) -> list[Placement]:
    """In reading order, each within 45 degrees of the scan's own way up. None on an ordinary photo."""
    if min(scan.size) < _LEAST_SIDE or not _may_be_page(scan):
        return []
    size = _reduced(scan, _SIDE)
    rgb = scan.reduced(size)[:, : scan.colors].expand(1, 3, -1, -1)
    picture = np.ascontiguousarray(lab.rgb_to_lab(rgb)[0].permute(1, 2, 0).numpy())
    found = _prints_in(picture, np.ones(size, np.uint8), _DEPTH)
    if len(found) == 1 and found[0].area > _LARGEST:
        return []
    return _in_reading_order([place.on(scan.size) for place in found])


def _reduced(scan: Photo, side: int) -> tuple[int, int]:
    scale = min(1, side / math.prod(scan.size) ** 0.5)
    return max(1, round(scan.size[0] * scale)), max(1, round(scan.size[1] * scale))


def _may_be_page(scan: Photo) -> bool:
    """A glance that clears most photos at no cost."""
    lightness = scan.lightness(_reduced(scan, _GLANCE))[0, 0].numpy()[..., None]
    rim = np.ones(lightness.shape[:2], bool)
    rim[1:-1, 1:-1] = False
    return _off_paper(lightness, rim, rim) is not None


def _prints_in(picture: np.ndarray, sheet: np.ndarray, depth: int) -> list[Placement]:
    """Those on the part of the L*a*b* `picture` where `sheet` is 1, if that is a page."""
    inside = _eroded(sheet, 2) > 0
    rim = inside & (_eroded(sheet, 4) == 0)
    if not depth or (off := _off_paper(picture, rim, inside)) is None:
        return []
    area = int(sheet.sum())
    pen = max(2, round(0.012 * area**0.5))
    marked = ((off > 1) & inside).astype(np.uint8)
    blots = _blots(marked, pen)
    outlines = [outline_of(blot, off) for blot in blots]
    outlines = _without_overlaps(outlines, blots, off)

    prints = [each for each in outlines if _is_picture(each, picture, area)]
    sure = [each for each in prints if each.is_sure]
    if any(rim[each.mask() > 0].any() for each in prints if not each.is_sure):
        return []  # a person or a sofa, in front of a bare wall with pictures on it
    if len(sure) < 2:
        # One straight edge too few may be a thing in a photo. Two clear prints settle that.
        prints = [each for each in sure if each.stands_alone and each.area > _SMALLEST_ALONE * area]
        clutter = sum(each.area for each in outlines if each not in prints)
        if clutter > _CLUTTER * area or marked[rim].mean() > 0.15:
            return []
    found = []
    for each in prints:
        found += (each.is_sure and _mounted_on(each, picture, depth - 1)) or [each.place]
    return found


def _mounted_on(outline: Outline, picture: np.ndarray, depth: int) -> list[Placement]:
    """The prints within it, if it is itself a page, a white border or a ruled frame."""
    for line in 0, _RULE:
        inner = _prints_in(picture, _eroded(outline.mask(), line), depth)
        # A small picture inside a print hangs on its wall.
        if sum(place.area for place in inner) > 0.35 * outline.place.area:
            return inner
    return []


def _off_paper(picture: np.ndarray, rim: np.ndarray, inside: np.ndarray) -> np.ndarray | None:
    """How far each pixel is from the paper's colour, in tolerances. None if the rim is not paper."""
    if rim.sum() < _LEAST_SIDE:
        return None
    usual = np.median(picture[rim], 0)
    if np.median(np.linalg.norm(picture[rim] - usual, axis=1)) > _TOLERANCE[1]:
        return None
    y, x = np.meshgrid(*(np.linspace(-1, 1, n, dtype="f4") for n in rim.shape), indexing="ij")
    terms = np.stack([np.ones_like(x), x, y, x * x, y * y, x * y], 2)
    picture, paper = picture - usual, np.zeros((6, picture.shape[2]), np.float32)
    # Light and yellowing vary slowly. The rim tells how, and then all the paper that it shows up.
    for known, reach in (rim, 2 * _TOLERANCE[1]), (rim, _TOLERANCE[1]), (inside, _TOLERANCE[0]):
        some = tuple(each[:: 1 + len(each) // 4000] for each in known.nonzero())
        at, colors = terms[some], picture[some]
        bare = np.linalg.norm(colors - at @ paper, axis=1) < reach
        at, colors = at[bare], colors[bare]
        ridge = (1 + 0.002 * len(at)) * np.eye(6, dtype="f4")
        paper = np.linalg.solve(at.T @ at + ridge, at.T @ colors)
    difference = picture - (terms.reshape(-1, 6) @ paper).reshape(picture.shape)
    distance = np.sqrt(np.einsum("ijk,ijk->ij", difference, difference))
    tolerance = max(_TOLERANCE[0], 4 * float(np.median(distance[rim])))
    if tolerance > _TOLERANCE[1] or (distance[rim] < tolerance).mean() < _EVEN_RIM:
        return None
    return distance / tolerance


def _blots(marked: np.ndarray, pen: int) -> list[np.ndarray]:
    """The outer contour (points, 2) of each mark that is thicker than writing."""
    filled = np.zeros_like(marked)
    cv2.drawContours(filled, _contours(marked), -1, (1,), cv2.FILLED)
    filled = cv2.morphologyEx(filled, cv2.MORPH_OPEN, _square(pen))
    return [contour[:, 0] for contour in _contours(filled)]


def _without_overlaps(
    outlines: list[Outline], blots: list[np.ndarray], off: np.ndarray
) -> list[Outline]:
    """A print falls into pieces where it has the page's tone. Those that overlap are one."""
    waiting = sorted(zip(outlines, blots, strict=True), key=lambda each: each[0].area)
    done: list[tuple[Outline, np.ndarray]] = []
    while waiting:
        outline, blot = waiting.pop()
        for number, (other, others) in enumerate(done):
            if min(other.place.outside(blot).min(), outline.place.outside(others).min()) < -1:
                del done[number]
                both = np.concatenate([blot, others])
                waiting.append((outline_of(both, off), both))
                break
        else:
            done.append((outline, blot))
    return [outline for outline, _ in done]


def _is_picture(outline: Outline, picture: np.ndarray, page: int) -> bool:
    short, long = sorted([outline.place.width, outline.place.height])
    if outline.area < _SMALLEST * page or long > _LONGEST * short:
        return False
    inside = _eroded(outline.mask(), 3) > 0
    return bool(inside.any() and picture[..., 0][inside].std() > _CONTRAST)


def _in_reading_order(places: list[Placement]) -> list[Placement]:
    rows: list[list[Placement]] = []
    for place in sorted(places, key=lambda each: each.centre[1]):
        if not rows or place.centre[1] > rows[-1][0].centre[1] + rows[-1][0].height / 2:
            rows.append([])
        rows[-1].append(place)
    return [place for row in rows for place in sorted(row, key=lambda each: each.centre[0])]


def _contours(mask: np.ndarray) -> list[np.ndarray]:
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])


def _eroded(mask: np.ndarray, radius: int) -> np.ndarray:
    return cv2.erode(mask, _square(radius), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))


def _square(radius: int) -> np.ndarray:
    return np.ones((2 * radius + 1, 2 * radius + 1), np.uint8)
