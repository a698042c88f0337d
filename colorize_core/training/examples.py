"""One seeded training example from one photo: a crop, a flip, perhaps damage, and the true colour."""

import zlib
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from PIL import Image, ImageOps

from ..models.contrast import stretch
from ..models.encoders import Encoder
from . import damage

# Part of the cache's key: raise it whenever the examples or their stored form change.
RECIPE = 2
MAX_ASPECT = 1.75
_DAMAGED_SHARE = 0.45
_MOUNTED_SHARE = 0.2  # of the damaged ones
_GREY_CHROMA = 1.5


class Example(NamedTuple):
    seen: np.ndarray  # (H, W) in 0..1: the encoder's input
    ab: np.ndarray  # (H, W, 2): the clean photo's colour

    def at_output_size(self, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
        """`seen` and `ab` at the size of a decoder's output for this grid of cells."""
        size = columns * Encoder.color_per_cell, rows * Encoder.color_per_cell
        seen, ab = (
            cv2.resize(part, size, interpolation=cv2.INTER_AREA) for part in (self.seen, self.ab)
        )
        return seen, ab


def make_example(path: Path, encoder: type[Encoder], variant: int = 0) -> Example | None:
    """None for a photo that is unreadable or has no colour to learn from.

    Variant 0 is the cached one. Each other is a new crop and flip, undamaged as in the paper.
    """
    rng = np.random.default_rng(zlib.crc32(path.name.encode(errors="replace"), variant))
    try:
        photo = read_photo(path)
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    photo = _crop(photo, rng)
    height, width = encoder.input_size(*photo.shape[:2])
    shrinks = photo.shape[0] >= height and photo.shape[1] >= width
    photo = cv2.resize(
        photo, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    )
    rgb = (cv2.flip(photo, 1) if rng.random() < 0.5 else photo).astype(np.float32) / 255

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


def read_photo(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        image.draft("RGB", (256, 256))  # a large JPEG is decoded at a fraction of its size
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


def _crop(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    size = np.array(photo.shape[:2])
    # Small photos are cropped little, as enlarging them would teach the model blur.
    least = np.clip(224 / np.sqrt(size.prod()), 0.75, 0.92)
    crop = size * (rng.uniform(least, 1, 2) if rng.random() < 0.5 else 1)
    crop = np.minimum(crop, crop.min() * MAX_ASPECT).astype(int).clip(1)
    top, left = rng.integers(0, size - crop + 1)
    return photo[top : top + crop[0], left : left + crop[1]]
