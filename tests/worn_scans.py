"""Scans with what real ones have: toning, stains, shadows, deckles, photo corners and a lid.

Each maker takes grey photos and a random generator, and gives a `Sheet`.
"""

import cv2
import numpy as np

_CARDS = [(238, 228, 196), (214, 196, 158), (186, 184, 176), (88, 84, 76), (70, 32, 34)]
_PAGES = [(30, 29, 28), (58, 52, 46), (226, 214, 184), (150, 144, 130), (84, 104, 82)]
_LIDS = [(250, 250, 252), (240, 241, 238), (14, 14, 16)]
_WHITES = [(243, 241, 234), (236, 226, 200), (228, 208, 164)]
_BLACKS = [(20, 20, 20), (52, 36, 26), (78, 62, 44)]


class Sheet:
    """Things are laid on it one over another. `pictures` are the outlines (points, 2) of the photos."""

    def __init__(self, size, ground, rng):
        self.rng, self.pictures = rng, []
        self.size = np.round(size).astype(int)
        self._pixels = np.tile(np.float32(ground), (*self.size[::-1], 1))

    @property
    def pixels(self):
        soft = cv2.GaussianBlur(self._pixels, (0, 0), 0.6)
        soft += 1.2 * self.rng.standard_normal((*soft.shape[:2], 1), "f4")
        jpeg = cv2.imencode(".jpg", soft.clip(0, 255).astype("u1"), [cv2.IMWRITE_JPEG_QUALITY, 88])
        return cv2.imdecode(jpeg[1], cv2.IMREAD_COLOR)

    def paper(self, outline, color, shadow=0.25):
        at, inside = self._inside(outline)
        self._pixels[at] *= 1 - shadow * cv2.blur(np.roll(inside, 1, 0), (4, 4))[..., None]
        blotches = (self.rng.standard_normal((n, n), "f4") for n in (5, 24, 200))
        wear = 1.3 * sum(cv2.resize(each, inside.shape[::-1]) for each in blotches)
        self._lay(at, inside, np.float32(color) + wear[..., None] * np.float32([0.8, 1, 1.3]))

    def picture(self, grey, centre, sides, tilt, white, oval=False):
        self.pictures.append(outline := outline_round(centre, sides, tilt, oval))
        at, inside = self._inside(outline)
        scale = max((np.add(sides, 2) / grey.shape[::-1]).tolist())
        grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        middle = np.divide(grey.shape[::-1], 2)
        matrix = cv2.getRotationMatrix2D(middle.tolist(), -tilt, 1)
        matrix[:, 2] += centre - middle - [at[1].start, at[0].start]
        share = cv2.warpAffine(grey, matrix, inside.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        black = np.float32(self.rng.choice(_BLACKS))
        self._lay(at, inside, black + share[..., None] / 260 * (np.float32(white) - black))

    def snapshot(self, grey, centre, sides, tilt, border, deckled=False, corners=None):
        white = self.rng.choice(_WHITES)
        outer = np.add(sides, 2 * border)
        edge = outline_round(centre, outer, tilt)
        self.paper(_deckled(edge, 0.3 * border, self.rng) if deckled else edge, white)
        self.picture(grey, centre, sides, tilt, white)
        for number in range(4 * (corners is not None)):
            tip = edge[number] + 0.03 * (edge[number] - centre)
            legs = edge[[number - 1, (number + 1) % 4]] - edge[number]
            ends = tip + legs / np.linalg.norm(legs, axis=1, keepdims=True) * 0.17 * min(outer)
            self.paper(np.vstack([tip, ends]), corners)

    def write(self, text, start, height, ground):
        ink = (214, 210, 196) if sum(ground) < 380 else (96, 40, 34)
        face, start = cv2.FONT_HERSHEY_SCRIPT_COMPLEX, np.round(start).astype(int).tolist()
        letters = cv2.putText(np.zeros(self.size[::-1], "u1"), text, start, face, height / 22, 255)
        self._pixels[letters > 127] = ink

    def rule(self, outline, color):
        cv2.polylines(self._pixels, [outline.round().astype("i4")], True, color, 2)

    def _inside(self, outline):
        start = (outline.min(0) - 5).clip(0, self.size - 1).astype(int)
        end = (outline.max(0) + 5).clip(1, self.size).astype(int)
        fine = np.zeros((end - start)[::-1] * 2, "u1")
        cv2.fillPoly(fine, [((outline - start) * 32 - 8).round().astype("i4")], 255, shift=4)
        inside = cv2.resize(fine, (end - start).tolist(), interpolation=cv2.INTER_AREA)
        return (slice(start[1], end[1]), slice(start[0], end[0])), inside / np.float32(255)

    def _lay(self, at, inside, colors):
        self._pixels[at] += (colors - self._pixels[at]) * inside[..., None]


def outline_round(centre, sides, tilt=0.0, oval=False):
    way = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    own = np.c_[np.cos(way), np.sin(way)] if oval else [[-1, -1], [1, -1], [1, 1], [-1, 1]]
    cos, sin = np.cos(np.radians(tilt)), np.sin(np.radians(tilt))
    return np.multiply(own, sides) / 2 @ [[cos, sin], [-sin, cos]] + centre


def _deckled(corners, depth, rng):
    ends = zip(corners, np.roll(corners, -1, 0), strict=True)
    points = np.concatenate([np.linspace(*pair, 50, endpoint=False) for pair in ends])
    inward = corners.mean(0) - points
    inward /= np.linalg.norm(inward, axis=1, keepdims=True)
    return points + inward * rng.uniform(-depth, depth, (len(points), 1))


def _sides(grey, longest):
    sides = np.clip(grey.shape[::-1], None, 1.5 * min(grey.shape))
    return sides / sides.max() * longest


def _card(grey, rng, margins, oval):
    sides, card = _sides(grey, 600), rng.choice(_CARDS)
    if oval:
        sides[sides.argmin()] = min(sides.min(), 480)
    left, top, right, bottom = rng.uniform(*margins) * rng.uniform(0.7, 1.3, 4) * 600
    bottom += rng.choice([0, 70])
    outer, lid = sides + np.array([left + right, top + bottom]), rng.choice([0, 0, 8, 40])
    sheet = Sheet(outer + 2 * lid, rng.choice(_LIDS), rng)
    sheet.paper(outline_round(sheet.size / 2, outer + 2, rng.uniform(-1, 1) * lid / 20), card)
    centre, tilt = lid + sides / 2 + [left, top], rng.uniform(-0.8, 0.8)
    if min(left, top, right, bottom) > 22 and rng.random() < 0.5:
        sheet.rule(outline_round(centre, sides + 22, tilt, oval), (150, 112, 50))
    sheet.picture(grey, centre, sides, tilt, rng.choice(_WHITES), oval)
    if bottom > 60:
        sheet.write("Hale & Sons, Leeds", [lid + 60, sheet.size[1] - lid - 22], 24, card)
    return sheet


def narrow_mount(greys, rng):
    return _card(greys[0], rng, (0.015, 0.05), oval=False)


def wide_mount(greys, rng):
    return _card(greys[0], rng, (0.06, 0.2), oval=False)


def oval_mount(greys, rng):
    return _card(greys[0], rng, (0.04, 0.15), oval=True)


def white_border(greys, rng):
    """One snapshot, cropped to its border or with some of the lid round it."""
    sides, border, lid = _sides(greys[0], 600), rng.uniform(14, 34), rng.choice([-3, 10, 60])
    sheet = Sheet(sides + 2 * (border + lid), rng.choice(_LIDS), rng)
    tilt = rng.uniform(-1, 1) * (0.5 + abs(lid) / 10)
    sheet.snapshot(greys[0], sheet.size / 2, sides, tilt, border, deckled=rng.random() < 0.5)
    return sheet


def album_page(greys, rng):
    page, lid = rng.choice(_PAGES), rng.choice([0, 0, 14])
    sheet = Sheet((1000, 900), rng.choice(_LIDS), rng)
    # The page may lie against one corner of the glass.
    sheet.paper(outline_round(sheet.size / 2 - lid * rng.integers(2), sheet.size - 2 * lid), page)
    border, deckled = rng.choice([0, 12, 18]), rng.random() < 0.5
    corners = [None, (22, 22, 22), (226, 220, 200)][rng.integers(3)]
    for number, grey in enumerate(greys):
        centre = np.array([[270, 730][number % 2], [235, 655][number // 2]]) + rng.normal(0, 5, 2)
        sides = _sides(grey, rng.uniform(250, 320))
        sheet.snapshot(grey, centre, sides, rng.normal(0, 3), border, deckled, corners)
        sheet.write(
            "Whitby, June 1934", np.add(centre, [-110, sides[1] / 2 + border + 30]), 15, page
        )
    return sheet


def loose_prints(greys, rng):
    """Pushed into a corner of the glass, a few millimetres apart."""
    sheet, start = Sheet((900, 1000), rng.choice(_LIDS), rng), np.full(2, rng.choice([0.0, 16]))
    for row in greys[:2], greys[2:]:
        at, lowest = start.copy(), 0
        for grey in row:
            sides, border = _sides(grey, 370), rng.choice([0, 14])
            outer = sides + 2 * border
            sheet.snapshot(grey, at + outer / 2, sides, rng.normal(0, 0.6), border)
            at[0], lowest = at[0] + outer[0] + rng.uniform(8, 30), max(lowest, outer[1])
        start[1] += lowest + rng.uniform(8, 30)
    return sheet


KINDS = [narrow_mount, wide_mount, oval_mount, white_border, album_page, loose_prints]


def overlaps(places, sheet):
    """For each picture, its intersection over union with the place that fits it best."""
    found = [outline_round(p.centre, (p.width, p.height), p.angle, p.oval) for p in places]

    def overlap(first, second):
        both = cv2.intersectConvexConvex(first, second)[0]
        return both / (cv2.contourArea(first) + cv2.contourArea(second) - both)

    return [
        max((overlap(np.float32(picture), np.float32(each)) for each in found), default=0.0)
        for picture in sheet.pictures
    ]
