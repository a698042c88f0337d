"""One seeded training example from one photo: a crop, a flip, perhaps damage, and the true colour."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from ..errors import InputError
from ..files.reading import read_picture
from ..imaging.contrast import stretch
from ..imaging.filters import Size
from ..imaging.pictures import as_rgb
from ..models.encoder import COLOR_PER_CELL
from . import damage

# Part of the cache's key: raise it whenever the examples or their stored form change.
RECIPE = 3
MAX_ASPECT = 1.75
_DAMAGED_SHARE = 0.45
_MOUNTED_SHARE = 0.2  # of the damaged ones
_GREY_CHROMA = 1.5
# A photo that has the pixels for it may be cut to this share of its side, as a close-up is in use.
_CLOSE_UP, _CLOSE_UP_SHARE = (0.35, 0.6), 0.25
_SHARP_SIDE = 200


class Example(NamedTuple):
    seen: np.ndarray  # (H, W) in 0..1: the encoder's input
    ab: np.ndarray  # (H, W, 2): the clean photo's colour

    def at_output_size(self, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
        """`seen` and `ab` at the size of a decoder's output for this grid of cells."""
        size = columns * COLOR_PER_CELL, rows * COLOR_PER_CELL
        seen, ab = (
            cv2.resize(part, size, interpolation=cv2.INTER_AREA) for part in (self.seen, self.ab)
        )
        return seen, ab


def make_example(
    path: Path, input_size: Callable[[Size], Size], variant: int = 0
) -> Example | None:
    """None for a photo that is unreadable or has no colour to learn from.

    Variant 0 is the cached one. Each other is a new crop and flip, undamaged as in the paper.
    """
    rng = np.random.default_rng(zlib.crc32(path.name.encode(errors="replace"), variant))
    try:
        pixels = _crop(read_rgb(path), rng)
    except InputError:
        return None
    height, width = input_size((pixels.shape[0], pixels.shape[1]))
    shrinks = pixels.shape[0] >= height and pixels.shape[1] >= width
    pixels = cv2.resize(
        pixels, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    )
    rgb = (cv2.flip(pixels, 1) if rng.random() < 0.5 else pixels).astype(np.float32) / 255

    true = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)  # exact enough for 8-bit targets, and much faster
    grey, ab = true[..., 0] / 100, true[..., 1:].copy()
    if not variant and np.abs(ab).mean() < _GREY_CHROMA / 2:
        return None
    if not variant and rng.random() < _DAMAGED_SHARE:
        grey = damage.expose(rgb, rng)
        if rng.random() < _MOUNTED_SHARE:
            damage.mount(grey, ab, rng)
        grey = damage.age(grey.clip(0, 1), rng)
    return Example(stretch(torch.from_numpy(grey)[None, None] * 100)[0, 0].numpy(), ab)


def read_rgb(path: Path) -> np.ndarray:
    """(H, W, 3) uint8. Transparency is dropped."""
    rgb = as_rgb(read_picture(path).pixels)
    return rgb if rgb.dtype == np.uint8 else (rgb >> 8).astype(np.uint8)


def _crop(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    size = np.array(pixels.shape[:2])
    # Small photos are cropped little, as enlarging them would teach the model blur.
    least = _SHARP_SIDE / np.sqrt(size.prod())
    if least < _CLOSE_UP[1] and rng.random() < _CLOSE_UP_SHARE:
        crop = size * rng.uniform(max(least, _CLOSE_UP[0]), _CLOSE_UP[1])
    else:
        crop = size * (rng.uniform(np.clip(least, 0.75, 0.92), 1, 2) if rng.random() < 0.5 else 1)
    crop = np.minimum(crop, crop.min() * MAX_ASPECT).astype(int).clip(1)
    top, left = rng.integers(0, size - crop + 1)
    return pixels[top : top + crop[0], left : left + crop[1]]
