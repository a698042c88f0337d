"""Finds subtitles, captions and title cards, which are no part of the scene and stay neutral.

It looks at each frame of a film, since a subtitle comes and goes between key frames.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from ..imaging.filters import Size, resized_rows, smoothstep
from ..imaging.pictures import Photo

_SIDE = 700  # the picture is looked at with about this many pixels to a side
_STROKE = 1 / 45  # the widest, as a share of that side
_HEIGHTS = (5, 80)  # of a letter, in those pixels
# In tones of 0 to 100: a letter's edge, its middle, how far it stands out, and the spread along a line.
_LIGHT, _WHITE, _CONTRAST, _ALIKE = 70, 84, 35, 8
_FEWEST_LETTERS = 5
# A card's ground keeps within this many tones of its median, on all but this share of it.
_PLAIN, _NOT_PLAIN = 9, 0.002


class Captions(NamedTuple):
    near: Tensor  # (1, 1, h, w): 1 on and just round the letters
    is_card: bool = False

    def neutral(self, grey: Tensor, size: Size, top: int) -> Tensor:
        """How far (0..1) each pixel of a strip is a caption's. `size` is the whole photo's."""
        if self.is_card:
            return torch.ones_like(grey)
        near = resized_rows(self.near, size, top, top + grey.shape[2]).to(grey.device)
        return near * smoothstep(grey, 0.4, 0.65)


def find_captions(photo: Photo) -> Captions | None:
    """White lettering in level lines, or a plain card with nothing on it but light or dark lettering."""
    # Pixels are picked, not averaged, which keeps thin letters white. Green stands for lightness.
    step = min(max(1, round(math.prod(photo.size) ** 0.5 / _SIDE)), *photo.size)
    picked = Photo(photo.pixels[step // 2 :: step, step // 2 :: step, photo.colors // 2, None])
    tones = picked.rows(0, picked.size[0])[0, 0].mul_(100).round_().byte().cpu().numpy()
    pen = np.ones((int(tones.size**0.5 * _STROKE) | 1,) * 2, np.uint8)
    card = _card_lettering(tones, pen)
    if card is not None and _lines(card, card > 50).any():
        return Captions(torch.ones(1, 1, 1, 1), is_card=True)
    thin = cv2.morphologyEx(tones, cv2.MORPH_TOPHAT, pen) > _CONTRAST
    # Faint strokes need the lower bar, and letters on a light ground the higher.
    letters = _lines(tones, thin & (tones > _LIGHT)) | _lines(tones, thin & (tones > _WHITE))
    if not letters.any():
        return None
    near = cv2.dilate(letters, np.ones((3, 3), np.uint8))
    return Captions(torch.from_numpy(near).float()[None, None])


def _card_lettering(tones: np.ndarray, pen: np.ndarray) -> np.ndarray | None:
    """If all that differs from the ground is thin, how far it does, with 100 for the most."""
    coarse = tones[::4, ::4]
    ground = int(np.median(coarse))
    if (np.abs(coarse.astype(int) - ground) > _PLAIN).mean() > 0.3:
        return None
    marks = cv2.absdiff(tones, np.full_like(tones, ground))
    if (cv2.morphologyEx(marks, cv2.MORPH_OPEN, pen) > _PLAIN).mean() > _NOT_PLAIN:
        return None
    # Stretched, so that a card that fades in is a card throughout.
    return (marks * (100 / max(int(marks.max()), _PLAIN))).astype(np.uint8)


def _lines(tones: np.ndarray, strokes: np.ndarray) -> np.ndarray:
    """1 on those `strokes` that are lines of text: letters of one tone, close on one baseline."""
    found, marked = np.zeros_like(tones), strokes.astype(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(marked)
    left, top, width, height, area = stats.T
    is_letter = (height >= _HEIGHTS[0]) & (height <= _HEIGHTS[1]) & (width < 4 * height)
    is_letter[0] = False
    if len(letters := np.flatnonzero(is_letter & (6 * area > width * height))) < _FEWEST_LETTERS:
        return found

    # Each letter is struck through a little beyond its sides, and a line's strokes join up.
    struck, base, middle = np.zeros_like(tones), top + height - 1, top + height // 2
    for n in letters:
        gap, half = round(0.8 * height[n]), height[n] // 6
        across = slice(max(left[n] - gap, 0), left[n] + width[n] + gap)
        struck[middle[n] - half : middle[n] + half + 1, across] = 1
    line_of = cv2.connectedComponents(struck)[1][middle[letters], left[letters]]
    for line in np.flatnonzero(np.bincount(line_of) >= _FEWEST_LETTERS):
        own = letters[line_of == line]
        start, end = left[own].min(), (left + width)[own].max()
        size, foot = np.median(height[own]), int(np.median(base[own]))
        # With room for tall letters and tails.
        rows = slice(max(foot - int(1.6 * size), 0), foot + int(0.5 * size) + 1)
        at = rows, slice(start, end)
        if (
            np.percentile(np.abs(base[own] - foot), 65) <= 1
            and np.percentile(np.abs(np.log(height[own] / size)), 80) < 0.45
            and width[own].sum() > 0.5 * (end - start) > 2 * size
            and np.median(width[own] / height[own]) > 0.5  # not a fence
            and np.median(area[own] / (width * height)[own]) < 0.75  # not windows, or faces
            and _is_lettering(tones[at], np.isin(labels[at], own), size)
        ):
            # With its stops and run-together words, but nothing that reaches out of the line.
            within = (top >= rows.start) & (base < rows.stop)
            within &= (left + width > start - 4 * size) & (left < end + 4 * size)
            white = np.zeros_like(within)
            white[labels[rows][tones[rows] > int(tones[at].max()) - _ALIKE]] = True
            found[rows] |= (within & white)[labels[rows]] & strokes[rows]
    return found


def _is_lettering(tones: np.ndarray, letters: np.ndarray, size: float) -> bool:
    """Thin, evenly white, and cleanly set off: the gaps in foliage or lace are not."""
    ink = letters.astype(np.uint8)
    near, far = (cv2.dilate(ink, np.ones((side, side), np.uint8)) for side in (3, 5))
    depth = cv2.distanceTransform(np.pad(ink, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    whites = [int(part.max()) for part in np.array_split(tones * ink, 3, 1)]
    around = tones[far > near]
    return bool(
        len(around)
        and min(whites) > max(_WHITE, max(whites) - _ALIKE)
        and depth.max() < 0.5 + 0.3 * size
        and np.percentile(around, 70) < max(whites) - _CONTRAST
    )
