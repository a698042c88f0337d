"""Finds the dots of a printed picture."""

import math

import numpy as np

from ..imaging import lab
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
_CYCLES = np.stack(np.meshgrid(*[np.fft.fftfreq(_TILE, 1 / _TILE)] * 2, indexing="ij"), 2)
_RADIUS = np.linalg.norm(_CYCLES, axis=2)


def screen_period(photo: Photo) -> float | None:
    """The distance in pixels between a halftone's dots, or None if the photo has none.

    A screen is two equal waves at a right angle, the same all over the picture.
    """
    factor = max(1, int(math.prod(photo.size) ** 0.5 / _SIDE))
    if min(photo.size) < 2 * _TILE * factor:
        return None
    spectrum = np.median([_amplitudes(tile) for tile in _tiles(photo, factor)], 0)
    longest = min(_PERIODS[1], min(photo.size) / factor / _FEWEST_DOTS)
    possible = (_TILE / longest <= _RADIUS) & (_TILE / _PERIODS[0] >= _RADIUS)
    # The weaker of each wave and the one at a right angle to it.
    across = np.roll(np.rot90(spectrum), 1, 0)
    paired = np.minimum(spectrum, across) * possible
    peak = np.unravel_index(paired.argmax(), paired.shape)
    usual = np.median(spectrum[np.abs(_RADIUS - _RADIUS[peak]) < 1])
    if paired[peak] < max(_AMPLITUDE, _PROMINENCE * usual):
        return None
    return float(_TILE / _RADIUS[peak] * factor)


def _tiles(photo: Photo, factor: int) -> list[np.ndarray]:
    side = _TILE * factor
    tops, lefts = (np.linspace(0.08, 0.92, _TILES) * (length - side) for length in photo.size)
    tiles = (
        Photo(photo.pixels[top : top + side, left : left + side]).reduced((_TILE, _TILE))
        for top in tops.astype(int)
        for left in lefts.astype(int)
    )
    return [lab.grey_of(tile[:, : photo.colors])[0, 0].numpy() for tile in tiles]


def _amplitudes(tile: np.ndarray) -> np.ndarray:
    return np.abs(np.fft.fft2((tile - tile.mean()) * _WINDOW)) * (2 / _WINDOW.sum())
