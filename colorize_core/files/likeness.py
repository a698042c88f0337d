"""Tells from their lightness whether a result was made from a picture or a film."""

from collections.abc import Iterable
from contextlib import suppress
from enum import IntEnum
from itertools import zip_longest
from typing import NamedTuple

import cv2
import numpy as np

from ..imaging.filters import Size
from ..imaging.pictures import Photo

_SIDE = 192
_TILE = 24
# In L*: what saving a picture changes at most, and the detail that any flat area has.
_ENCODING, _GRAIN = 2.5, 0.25
_ALIKE_TILE, _ALIKE_SHARE = 0.7, 0.8
_EVERY = 10  # frames


class Likeness(IntEnum):
    OTHER = 0
    RETOUCHED = 1  # other levels, repairs, another size, or a slight crop or turn
    SAME = 2


class Sketch(NamedTuple):
    size: Size  # of the picture
    lightness: np.ndarray  # L*, stretched to a square

    @classmethod
    def of(cls, photo: Photo) -> "Sketch":
        return cls(photo.size, photo.lightness((_SIDE, _SIDE))[0, 0].numpy())


def look(pixels: np.ndarray) -> str:
    """Which of 8 x 8 cells are the lighter half, in hex. It tells which results are worth opening."""
    step = max(1, min(pixels.shape[:2]) // 64)
    sample = pixels[::step, ::step, int(pixels.shape[2] >= 3)].astype(np.float32)
    cells = cv2.resize(sample, (8, 8), interpolation=cv2.INTER_AREA)
    return np.packbits(cells > np.median(cells)).tobytes().hex()


def look_distance(first: str, second: str) -> int:
    """0 if either is unknown."""
    with suppress(ValueError):
        return (int(first, 16) ^ int(second, 16)).bit_count()
    return 0


def likeness(source: Sketch, result: Sketch) -> Likeness:
    """In doubt it is another picture, since then both are kept."""
    if abs(np.log(source.size[0] * result.size[1] / (source.size[1] * result.size[0]))) > 0.15:
        return Likeness.OTHER
    first, second = source.lightness, result.lightness
    if source.size == result.size and np.abs(_blurred(first - second, 1)).max() < _ENCODING:
        return Likeness.SAME
    is_alike = _is_alike(first, second) or _is_alike(_aligned(first, second), second)
    return Likeness.RETOUCHED if is_alike else Likeness.OTHER


def film_likeness(source: Iterable[Photo], result: Iterable[Photo]) -> Likeness:
    """Goes through the whole result, since two tapes may open with the same leader."""
    verdict = Likeness.SAME
    for number, (given, made) in enumerate(zip_longest(source, result)):
        if made is None:  # a trial of the film's start
            return Likeness.RETOUCHED
        if given is None:
            return Likeness.OTHER
        if number % _EVERY:
            continue
        if not (found := likeness(Sketch.of(given), Sketch.of(made))):
            return Likeness.OTHER
        # Compression moves a film's lightness too far to tell a slight retouch by it.
        verdict = min(verdict, Likeness.SAME if given.size == made.size else found)
    return verdict


def _is_alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Tile by tile, so that a shared mount or backdrop does not make two photos one."""
    a, b = (
        (_blurred(image, 1) - _blurred(image, 4))
        .reshape(-1, _TILE, _SIDE // _TILE, _TILE)
        .swapaxes(1, 2)
        .reshape(-1, _TILE**2)
        for image in (first, second)
    )
    detailed = np.maximum(a.std(1), b.std(1)) > _GRAIN
    agreement = (a * b).mean(1) / np.sqrt((a * a).mean(1) * (b * b).mean(1) + 1e-9)
    if not detailed.any():
        return bool(np.abs(first - second).mean() < _ENCODING)
    return bool((agreement[detailed] > _ALIKE_TILE).mean() >= _ALIKE_SHARE)


def _aligned(image: np.ndarray, onto: np.ndarray) -> np.ndarray:
    """Undoes a crop or a turn of up to a tenth."""
    move = np.eye(2, 3, dtype=np.float32)
    with suppress(cv2.error):  # it finds no fit
        for blur in 5, 1.5:
            fixed, moving = (
                _blurred(each, blur) - _blurred(each, 4 * blur) for each in (onto, image)
            )
            cv2.findTransformECC(fixed, moving, move, cv2.MOTION_AFFINE)
        corners = np.array([[0, _SIDE, 0, _SIDE], [0, 0, _SIDE, _SIDE], [1, 1, 1, 1]])
        if np.abs(move @ corners - corners[:2]).max() < _SIDE / 10:
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            # What was cropped away is taken to agree.
            return cv2.warpAffine(
                image, move, onto.shape, onto.copy(), flags, cv2.BORDER_TRANSPARENT
            )
    return image


def _blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)
