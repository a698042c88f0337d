"""Reads a picture file as upright sRGB or grey pixels of 8 or 16 bits."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pyvips
from PIL import Image

from ..errors import ColorizeError, InputError
from .decoders import DECODERS, SCREEN, check_size
from .formats import PICTURES, UNREADABLE, suffix_of

# The ways in which the decoders say that a file is bad.
BAD_FILE = (
    *(
        pyvips.Error,
        cv2.error,
        Image.DecompressionBombError,
        struct.error,
        OSError,
        EOFError,
        SyntaxError,
    ),
    *(ValueError, TypeError, LookupError, RuntimeError, OverflowError),
)
_LAB = ("labs", "lab", "labq")
# What white may be in a picture of floats or wide integers.
_WHITES = (1, 255, 65535, 2**32 - 1)


@dataclass(frozen=True)
class Scan:
    pixels: np.ndarray  # (H, W, C), uint8 or uint16
    resolution: tuple[float, float] = (SCREEN, SCREEN)  # pixels a millimetre, across and down
    pages: int = 1


def read_picture(path: Path, page: int = 0) -> Scan:
    with _opened(path, page) as (image, pages):
        return Scan(_pixels(image), (image.xres, image.yres), pages)


def read_thumbnail(path: Path, side: int) -> np.ndarray:
    """(h, w, 3) uint8, to fit a square."""
    with _opened(path, 0) as (image, _):
        image = image.thumbnail_image(side).colourspace("srgb")
        return _pixels((image.flatten(background=255) if image.hasalpha() else image).cast("uchar"))


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns a decoder's error into advice."""
    try:
        yield
    except ColorizeError:
        raise
    except BAD_FILE as error:
        reason = " ".join(str(error).split())[:300]
        raise InputError(
            f"Cannot read {path} as a {path.suffix.lstrip('.').upper()} picture: it is missing, damaged, "
            f"cut short, or of another format. Save it again as JPEG, PNG, TIFF or WebP. ({reason})"
        ) from error


@contextmanager
def _opened(path: Path, page: int) -> Iterator[tuple[pyvips.Image, int]]:
    # libvips would open most camera raw files, and give their preview.
    if (suffix := suffix_of(path)) in UNREADABLE:
        raise InputError(
            f"Cannot read {path}: export {suffix[1:].upper()} files as TIFF or PNG first."
        )
    with explained(path):
        image, pages = DECODERS[PICTURES.get(suffix, "vips")](path, page)
        check_size(path, image.width, image.height)
        if image.get_typeof("orientation") and (turn := image.get("orientation")) != 1:
            image = image.copy_memory().autorot()  # turning needs every row at once
            if turn in (5, 6, 7, 8):
                image = image.copy(xres=image.yres, yres=image.xres)
        yield _to_srgb(image, path), pages


def _pixels(image: pyvips.Image) -> np.ndarray:
    return image.numpy().reshape(image.height, image.width, -1)


def _to_srgb(image: pyvips.Image, path: Path) -> pyvips.Image:
    if image.interpretation in _LAB:
        return image.colourspace("srgb" if image.format == "uchar" else "rgb16")
    if image.format not in ("uchar", "ushort"):
        image = _to_16_bits(image, path)
    deep = image.format == "ushort"
    if image.get_typeof("icc-profile-data"):
        return image.icc_transform("srgb", embedded=True, depth=16 if deep else 8)
    if image.interpretation in ("b-w", "grey16"):
        return image
    return image.colourspace("rgb16" if deep else "srgb")


def _to_16_bits(image: pyvips.Image, path: Path) -> pyvips.Image:
    """Such samples have no fixed scale, so it is taken from their values, if they leave no doubt."""
    image = image.copy_memory()
    has_nan = (image != image).max()
    low, high, mean = (np.nan,) * 3 if has_nan else (image.min(), image.max(), image.avg())
    # Sharpening overshoots a little.
    white = next((white for white in _WHITES if high <= 1.25 * white), 0)
    if not white or not mean > (white / 200 if white > 1 else -1) or low < -0.25 * white:
        raise InputError(
            f"{path} holds {image.format} samples from {low:.4g} to {high:.4g} (mean {mean:.4g}), so "
            "white is unknown. Scale them to 0..1, or save it with 16 bits a channel."
        )
    meaning = "cmyk" if image.interpretation == "cmyk" else "rgb16" if image.bands > 2 else "grey16"
    return image.linear(65535 / white, 0.5).cast("ushort").copy(interpretation=meaning)
