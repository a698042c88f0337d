"""Finds the prints on an album page, a mount or a scanner's lid.

A page is one even colour round its rim, and all that is on it is a print or as thin as writing. A
photo with a window or a framed picture in it is not, so it stays one photo.
"""

import math

import cv2
import numpy as np

from ..imaging.pictures import Photo
from .borders import PLAIN_WITHIN, within_border
from .outlines import Outline, outline_of
from .placement import Placement
from .sides import first_depths, strips

# The page is looked at with about this many pixels to a side. Lengths below are in those pixels.
_SIDE, _GLANCE, _LEAST_SIDE = 640, 160, 64
# Paper keeps within this distance of its colour in L*a*b*: the first if smooth, the last if rough.
_TOLERANCE = (2.5, 7.0)
_EVEN_RIM, _EVEN_CORNER = 0.7, 0.8  # the share that is bare: of the rim, or of two sides of it
_FAINT = 4  # tolerances; within these lie shadows that join prints, and a white border on a lid
_PEN = 0.012  # of the page's side: half the width of the thickest writing
# Shares of the page: a print among others, a print alone, and all else that is thicker than writing.
_SMALLEST, _SMALLEST_ALONE, _CLUTTER = 0.008, 0.06, 0.02
# A print with a narrower margin than this leaves is the whole photo.
_LARGEST = 0.92
_LARGEST_ON_GLASS = 0.45  # of one that lies against the scan's edge
_LONGEST = 4.0  # a print's length over its width
_CONTRAST = 4.0  # the least deviation of L* in a picture
_DEPTH = 3  # a lid, a page, and a print's white border
_RULE = 3  # the width of a line that is ruled round a print


def find_prints(scan: Photo) -> list[Placement]:
    """In reading order, each within 45 degrees of the scan's own way up. None on an ordinary photo."""
    if min(scan.size) < _LEAST_SIDE or not _may_be_page(scan):
        return []
    size = _reduced(scan, _SIDE)
    rgb = scan.reduced(size)[0, : scan.colors].expand(3, -1, -1).permute(1, 2, 0)
    picture = cv2.cvtColor(rgb.contiguous().numpy(), cv2.COLOR_RGB2Lab)
    found = _prints_in(picture, np.ones(size, np.uint8), _DEPTH)
    if not found and (inner := within_border(Placement.whole(size), picture, is_print=False)):
        found = _pictures_in(Outline(inner, np.ones(4)), picture, _DEPTH - 1)
    if len(found) == 1 and _fills(found[0]):
        return []
    return _in_reading_order([place.on(scan.size) for place in found])


def _fills(place: Placement) -> bool:
    middles = place.to_scan(np.array([[-1, 0], [1, 0], [0, -1], [0, 1]]))
    against_edge = min(middles.min(), (place.scan[::-1] - middles).min()) < 2.5
    return place.area > (_LARGEST_ON_GLASS if against_edge else _LARGEST)


def _reduced(scan: Photo, side: int) -> tuple[int, int]:
    scale = min(1, side / math.prod(scan.size) ** 0.5)
    return max(1, round(scan.size[0] * scale)), max(1, round(scan.size[1] * scale))


def _may_be_page(scan: Photo) -> bool:
    """A glance that clears most photos at no cost: it looks for plain paper near the edge."""
    size = _reduced(scan, _GLANCE)
    depths = np.arange(0.5, 1 + PLAIN_WITHIN * min(size))
    rings = strips(Placement.whole(size), scan.lightness(size)[0, 0].numpy(), depths)[..., 0]
    # All round at some depth, or along two neighbouring sides at the very edge.
    corners = np.hstack([rings[:, 0], np.roll(rings[:, 0], 1, 0)])
    return _has_plain_row(np.hstack(list(rings)), 0.6) or _has_plain_row(corners, _EVEN_CORNER)


def _has_plain_row(tones: np.ndarray, share: float) -> bool:
    ordered, count = np.sort(tones), int(share * tones.shape[1])
    return bool((ordered[:, count:] - ordered[:, :-count]).min() < 2 * _TOLERANCE[0])


def _prints_in(picture: np.ndarray, sheet: np.ndarray, depth: int) -> list[Placement]:
    """Those on the part of the L*a*b* `picture` where `sheet` is 1, if that is a page."""
    inside = _eroded(sheet, 2) > 0
    rim = inside & (_eroded(sheet, 4) == 0)
    for paper in _papers(picture, rim) if depth else []:
        if (off := _off_paper(picture - paper, rim, inside)) is None:
            continue
        prints = _prints_on(picture, off, rim, inside)
        if not prints or not all(each.is_sure for each in prints):
            bolder = _prints_on(picture, off / _FAINT, rim, inside)
            if sum(each.is_true for each in bolder) > sum(each.is_sure for each in prints):
                prints = bolder
        if prints:
            return [place for each in prints for place in _pictures_in(each, picture, depth - 1)]
    return []


def _prints_on(
    picture: np.ndarray, off: np.ndarray, rim: np.ndarray, inside: np.ndarray
) -> list[Outline]:
    area, marked = int(inside.sum()), ((off > 1) & inside).astype(np.uint8)
    blots = _blots(marked, max(2, round(_PEN * area**0.5)))
    outlines = _without_overlaps([outline_of(blot, off) for blot in blots], blots, off)
    prints = [each for each in outlines if _is_picture(each, picture, area)]
    sure = [each for each in prints if each.is_sure]
    if len(sure) < 3 and any(rim[each.mask() > 0].any() for each in prints if not each.is_sure):
        return []  # a person or a sofa, in front of a bare wall with pictures on it
    if len(sure) > 1:
        return prints
    # One straight edge too few may be a thing in a photo. Two clear prints settle that.
    if not sure or not (lone := sure[0]).stands_alone or lone.area < _SMALLEST_ALONE * area:
        return []
    clutter = sum(each.area for each in outlines if each is not lone)
    on_glass = lone.is_true and abs(lone.place.angle) < 2
    against_rim = marked[rim].mean() > 0.15 and not on_glass
    is_thing = clutter > _CLUTTER * area or against_rim or _is_dish(lone.place, picture, off)
    return [] if is_thing else sure


def _is_dish(place: Placement, picture: np.ndarray, off: np.ndarray) -> bool:
    """A wide oval that lies askew, is not cut true, or has rings inside its rim."""
    if not place.oval or place.width < place.height:
        return False
    edges = first_depths(strips(place, off, np.arange(-5, 5, 0.5))[..., 0] > 1) / 2 - 5
    depths = np.arange(3, 4 + 0.08 * place.height)
    # Bare paper inside it shows that the outline is only a ruled line.
    bare = (strips(place, off, depths) < 1).mean((0, 2, 3)) > 0.8
    rim = strips(place, picture, depths + depths[bare].max(initial=0) + 2 * bare.any())[..., 0]
    steps = np.diff(rim, axis=1)
    rings = (
        (steps[..., 1:] * steps[..., :-1]).sum((1, 2)) > 0.4 * (steps**2).sum((1, 2))
    ).sum() > 2
    return bool(abs(place.angle) > 3 or (np.abs(edges) <= 1).mean() < 0.82 or rings)


def _pictures_in(outline: Outline, picture: np.ndarray, depth: int) -> list[Placement]:
    """The prints on it if it is itself a page or a mount, and otherwise itself, less any border."""
    for line in (0, _RULE) if outline.is_sure else ():
        inner = _prints_in(picture, _eroded(outline.mask(), line), depth)
        # A small picture inside a print hangs on its wall.
        if (
            sum(place.area for place in inner)
            > (0.35 if len(inner) < 3 else 0.15) * outline.place.area
        ):
            return inner
    return [within_border(outline.place, picture, is_print=True) or outline.place]


def _papers(picture: np.ndarray, rim: np.ndarray) -> list[np.ndarray]:
    """The colour that most of the rim has, or those that it has all along two neighbouring sides.

    The other two may be under prints, or a page, that were pushed into a corner of the glass.
    """
    points, colors = np.argwhere(rim), picture[rim]
    if len(points) < _LEAST_SIDE:
        return []
    y, x = ((points - points.mean(0)) / np.ptp(points, axis=0).clip(1)).T
    found: list[np.ndarray] = []
    for part in np.ones(len(x), bool), x + y > 0, x - y > 0, y - x > 0, x + y < 0:
        usual = np.median(colors[part], 0)
        distance = np.linalg.norm(colors[part] - usual, axis=1)
        is_even = (
            (distance < _TOLERANCE[1]).mean() > _EVEN_RIM
            if part.all()
            else (distance < _TOLERANCE[0]).mean() > _EVEN_CORNER
        )
        if is_even and all(np.linalg.norm(usual - other) > _TOLERANCE[1] for other in found):
            found.append(usual)
    return found


def _off_paper(picture: np.ndarray, rim: np.ndarray, inside: np.ndarray) -> np.ndarray | None:
    """How far each pixel is from the paper's colour, in tolerances. None if it is too rough for paper.

    `picture` is less the paper's usual colour.
    """
    y, x = np.meshgrid(*(np.linspace(-1, 1, n, dtype="f4") for n in rim.shape), indexing="ij")
    terms = np.stack([np.ones_like(x), x, y, x * x, y * y, x * y], 2)
    paper = np.zeros((6, picture.shape[2]), np.float32)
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
    on_rim = distance[rim & (distance < 2 * _TOLERANCE[1])]
    tolerance = max(_TOLERANCE[0], 4 * float(np.median(on_rim)))
    return distance / tolerance if tolerance <= _TOLERANCE[1] else None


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
