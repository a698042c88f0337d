"""Writes a result: whole or not at all, tagged sRGB, with the original's metadata."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import exiv2
import numpy as np
import pyvips

from ..atomic import replacing
from ..errors import InputError
from .formats import SAVED, suffix_of
from .metadata.heads import retag
from .metadata.tags import Metadata
from .metadata.writing import with_metadata
from .provenance import Record
from .reading import Scan

_OPTIONS: dict[str, dict[str, Any]] = {
    "jpeg": {"Q": 95, "subsample_mode": "off"},
    "tiff": {"compression": "deflate", "predictor": "horizontal", "level": 1, "resunit": "inch"},
    "png": {"compression": 2, "filter": "up"},
    "webp": {"lossless": True, "effort": 0},
}


def write_picture(path: Path, pixels: np.ndarray, private_as: Iterable[Path] = ()) -> None:
    """A picture that has no original, such as a contact sheet."""
    with replacing(path, private_as) as partial:
        encode(partial, path, Scan(pixels), Metadata(), None)


def encode(
    partial: Path, target: Path, scan: Scan, metadata: Metadata, record: Record | None
) -> None:
    """Writes `partial` in the format of `target`'s suffix. The pixels have 3 or 4 channels."""
    if not (file_format := SAVED.get(suffix_of(target))):
        raise InputError(f"Cannot write {target}. End its name in .jpg, .png, .tif or .webp.")
    pixels = np.ascontiguousarray(scan.pixels)
    height, width, channels = pixels.shape
    kind, meaning = ("ushort", "rgb16") if pixels.dtype == np.uint16 else ("uchar", "srgb")
    image = pyvips.Image.new_from_memory(pixels.data, width, height, channels, kind)
    image = image.copy(interpretation=meaning, xres=scan.resolution[0], yres=scan.resolution[1])
    if file_format == "jpeg" and channels == 4:
        image = image.flatten(background=np.iinfo(pixels.dtype).max)
    try:
        file = pyvips.Target.new_to_file(os.fsencode(partial))
        getattr(image, f"{file_format}save_target")(file, profile="srgb", **_OPTIONS[file_format])
        del file  # closes it
        retag(partial, file_format, lambda data: with_metadata(data, file_format, metadata, record))
    except (pyvips.Error, exiv2.Exiv2Error, UnicodeError) as error:
        raise InputError(f"Cannot write {target}: {' '.join(str(error).split())}") from error
