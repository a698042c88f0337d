"""Finds the dots of a printed picture."""

import math
from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from ..imaging.pictures import Photo

_TILE, _TILES = 96, 3  # the side of a sample in pixels, and how many lie along each of the photo's
# A larger photo is shrunk to between this and twice it, where any screen that matters still shows.
_SIDE = 1100
_PERIODS = (2.2, 20.0)  # pixels
# A pattern with fewer repeats than this across the picture is a thing in it, such as a net.
_FEWEST_DOTS = 45
# Each of a screen's two waves is this strong, in grey, and this far above others of its length.
_AMPLITUDE, _PROMINENCE = 0.012, 7.0

_WINDOW = np.outer(*[np.hanning(_TILE)] * 2).astype(np.float32)
_WINDOW *= 2 / _WINDOW.sum()  # so that a wave's peak is its amplitude
_CYCLES = np.stack(np.meshgrid(*[np.fft.fftfreq(_TILE, 1 / _TILE)] * 2, indexing="ij"), 2)
_RADIUS = np.linalg.norm(_CYCLES, axis=2)


def screen_period(photo: Photo) -> float | None:
    """The distance in pixels between a halftone's dots, or None if the photo has none.

    A screen is two equal waves at a right angle, the same all over the picture.
    """
    factor = max(1, int(math.prod(photo.size) ** 0.5 / _SIDE))
    if min(photo.size) < 2 * _TILE * factor:
        return None
    longest = min(_PERIODS[1], min(photo.size) / factor / _FEWEST_DOTS)
    spectra = np.stack([_amplitudes(tile) for tile in _tiles(photo, factor)])
    # The mean is far quicker than the median, and cannot be under half of it.
    if not _cycles(spectra.mean(0), longest, leniency=2):
        return None
    cycles = _cycles(np.median(spectra, 0), longest, leniency=1)
    return cycles and _TILE / cycles * factor


def _cycles(spectrum: np.ndarray, longest: float, leniency: float) -> float | None:
    """How often the screen repeats in a tile."""
    possible = (_TILE / longest <= _RADIUS) & (_TILE / _PERIODS[0] >= _RADIUS)
    # The weaker of each wave and the one at a right angle to it.
    across = np.roll(np.rot90(spectrum), 1, 0)
    paired = np.minimum(spectrum, across) * possible
    peak = np.unravel_index(paired.argmax(), paired.shape)
    if paired[peak] * leniency < _AMPLITUDE:
        return None
    usual = np.median(spectrum[np.abs(_RADIUS - _RADIUS[peak]) < 1])
    return float(_RADIUS[peak]) if paired[peak] * leniency > _PROMINENCE * usual else None


def _tiles(photo: Photo, factor: int) -> Iterator[np.ndarray]:
    """In 0..1. Green stands for lightness."""
    side = _TILE * factor
    tops, lefts = (np.linspace(0.08, 0.92, _TILES) * (length - side) for length in photo.size)
    for top, left in product(tops.astype(int).tolist(), lefts.astype(int).tolist()):
        green = photo.pixels[top : top + side, left : left + side, photo.colors // 2]
        tile = green.float().cpu().contiguous().numpy()
        yield cv2.resize(tile, (_TILE, _TILE), interpolation=cv2.INTER_AREA) / photo.white


def _amplitudes(tile: np.ndarray) -> np.ndarray:
    waves = cv2.dft((tile - tile.mean()) * _WINDOW, flags=cv2.DFT_COMPLEX_OUTPUT)
    return cv2.magnitude(*cv2.split(waves))
