"""Finds subtitles, captions and title cards, which are no part of the scene and stay neutral.

It looks at each frame of a film, since a subtitle comes and goes between key frames.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from ..imaging.filters import Size, resized_rows, smoothstep
from ..imaging.pictures import Photo
from .lettering import Line, lines_in

_SIDE = 700  # the picture is looked at with about this many pixels to a side
_STROKE = 1 / 45  # the widest, as a share of that side
_SUBTITLES = 0.7  # they lie below this share of the height
# Where letters are looked for: from this share of the height down, above this tone of 0 to 100, and
# standing out by this much. Subtitles get two more looks, for dim ones and for those on a light ground.
_LOOKS = ((0.0, 72, 30), (_SUBTITLES, 52, 25), (_SUBTITLES, 83, 10))
_SOLID, _FAINTEST = 0.85, 5  # a line's ink has this share of its white, and stands out this much
_HELD = -4  # the logit that is enough for a caption's second line, or a card's next frame
# A card's ground keeps within this many tones of its median, on all but this share of it.
_PLAIN, _NOT_PLAIN = 9, 0.002


class _Seen(NamedTuple):
    """A line, and where its ink lay when it was recognised."""

    line: Line
    ink: np.ndarray

    @classmethod
    def of(cls, line: Line, tones: np.ndarray, relief: np.ndarray) -> "_Seen":
        at = line.rows, line.columns
        return cls(line, _ink(tones[at], relief[at], line.white))

    def is_still_in(self, tones: np.ndarray, relief: np.ndarray) -> bool:
        now = self.of(self.line, tones, relief).ink
        if now.shape != self.ink.shape or (now & self.ink).sum() <= 0.45 * self.ink.sum():
            return False
        # A speckled light ground has ink everywhere.
        return bool((now & ~self.ink).sum() < 0.3 * now.size)


class Captions(NamedTuple):
    near: Tensor  # (1, 1, h, w): 1 on and just round the letters
    is_card: bool = False
    seen: tuple[_Seen, ...] = ()

    def neutral(self, grey: Tensor, size: Size, top: int) -> Tensor:
        """How far (0..1) each pixel of a strip is a caption's. `size` is the whole photo's."""
        if self.is_card:
            return torch.ones_like(grey)
        near = resized_rows(self.near, size, top, top + grey.shape[2]).to(grey.device)
        return near * smoothstep(grey, 0.35, 0.6)


def find_captions(photo: Photo, before: Captions | None = None) -> Captions | None:
    """Light lettering in level lines, or a plain card with nothing on it but light or dark lettering.

    What was found in the frame `before` holds for as long as its strokes stay, whatever moves behind.
    """
    tones = tones_of(photo)
    card = _card_lettering(tones, _pen(tones))
    least = _HELD if before and before.is_card else 0
    titles = (
        [] if card is None else [each for each in lines_in(card, card > 50) if each.logit > least]
    )
    # With nothing but a subtitle on it, it may be a shot of fog or the sky.
    if any(line.rows.start < _SUBTITLES * len(tones) for line in titles):
        return Captions(torch.ones(1, 1, 1, 1), is_card=True)
    relief = relief_of(tones)
    lines = [line for line in possible_lines(tones, relief) if line.logit > _HELD]
    seen = [each for each in before.seen if each.is_still_in(tones, relief)] if before else []
    sure = [line for line in (*lines, *(each.line for each in seen)) if line.is_sure]
    for line in sorted(lines, key=lambda line: -line.logit):
        if any(map(line.adjoins, sure)) and not any(line.is_within(each.line) for each in seen):
            seen.append(_Seen.of(line, tones, relief))
    if not seen:
        return None
    letters = np.zeros_like(tones)
    for line, _ in seen:
        _mark_letters(letters, tones, relief, line)
    near = cv2.dilate(letters, np.ones((3, 3), np.uint8))
    return Captions(torch.from_numpy(near).float()[None, None], seen=tuple(seen))


def tones_of(photo: Photo) -> np.ndarray:
    """From 0 to 100. Pixels are picked, which keeps thin letters white; green stands for lightness."""
    step = min(max(1, round(math.prod(photo.size) ** 0.5 / _SIDE)), *photo.size)
    picked = photo.pixels[step // 2 :: step, step // 2 :: step, photo.colors // 2].cpu()
    values = (picked if picked.dtype == torch.uint8 else picked.float().clamp(min=0)).numpy()
    return cv2.convertScaleAbs(np.ascontiguousarray(values), alpha=100 / photo.white)


def relief_of(tones: np.ndarray) -> np.ndarray:
    """How far each thin stroke stands above its ground."""
    return cv2.morphologyEx(tones, cv2.MORPH_TOPHAT, _pen(tones))


def possible_lines(tones: np.ndarray, relief: np.ndarray) -> Iterator[Line]:
    for share, tone, contrast in _LOOKS:
        top = int(share * len(tones))
        yield from lines_in(tones, (tones[top:] > tone) & (relief[top:] > contrast), top)


def _pen(tones: np.ndarray) -> np.ndarray:
    return np.ones((int(tones.size**0.5 * _STROKE) | 1,) * 2, np.uint8)


def _ink(tones: np.ndarray, relief: np.ndarray, white: int) -> np.ndarray:
    """Solid white on any ground, and the dimmer hairlines that stand well out of theirs."""
    solid = (tones > _SOLID * white) & (relief > _FAINTEST)
    return np.asarray(solid | ((tones > 0.55 * white) & (relief > 0.3 * white)))


def _mark_letters(letters: np.ndarray, tones: np.ndarray, relief: np.ndarray, line: Line) -> None:
    """The whole line, of which only the clearest part may have been found."""
    tones, relief, size = tones[line.rows], relief[line.rows], int(line.size)
    ink = _ink(tones, relief, line.white)
    # What reaches out of the line is a thing in the picture.
    count, labels = cv2.connectedComponents((ink & (tones > _SOLID * line.white)).view(np.uint8))
    within = np.ones(count, bool)
    within[np.r_[0, labels[0], labels[-1]]] = False
    written = np.asarray(within[labels.astype(int)].any(0))
    written[line.columns] = True
    start, end = line.columns.start, line.columns.stop
    # A subtitle is centred, so its clear half tells where the other lies.
    middle = len(written) / 2
    if line.rows.start > _SUBTITLES * len(letters) and start - 3 * size < middle < end + 3 * size:
        written[min(start, len(written) - end) : max(end, len(written) - start)] = True
    columns = np.flatnonzero(written)
    for run in np.split(columns, np.flatnonzero(np.diff(columns) > 2 * size) + 1):
        if run[0] <= start <= run[-1]:
            span = slice(max(run[0] - size // 2, 0), run[-1] + size)
            letters[line.rows, span] |= ink[:, span]


def _card_lettering(tones: np.ndarray, pen: np.ndarray) -> np.ndarray | None:
    """If all that differs from the ground is thin, how far it does, with 100 for the most."""
    coarse = tones[::4, ::4]
    ground = int(np.bincount(coarse.ravel()).cumsum().searchsorted(coarse.size / 2))
    if (np.abs(coarse.astype(int) - ground) > _PLAIN).mean() > 0.3:
        return None
    marks = cv2.absdiff(tones, np.full_like(tones, ground))
    if (cv2.morphologyEx(marks, cv2.MORPH_OPEN, pen) > _PLAIN).mean() > _NOT_PLAIN:
        return None
    # Stretched, so that a card that fades in is a card throughout.
    return (marks * (100 / max(int(marks.max()), _PLAIN))).astype(np.uint8)
