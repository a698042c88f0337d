"""Writes a result: whole or not at all, tagged sRGB, with the original's metadata."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import exiv2
import numpy as np
import pyvips

from ..atomic import replacing
from ..errors import InputError
from .formats import SAVED, suffix_of
from .metadata.tags import Metadata
from .metadata.writing import add_metadata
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
        draft = Draft(path, partial, Metadata())
        draft.encode(Scan(pixels))
        draft.tag(None)


class Draft:
    """A picture on its way to `target`. Two steps, so that the pixels can be freed between them."""

    def __init__(self, target: Path, partial: Path, metadata: Metadata) -> None:
        if suffix_of(target) not in SAVED:
            raise InputError(f"Cannot write {target}. End its name in .jpg, .png, .tif or .webp.")
        self._target, self._partial, self._metadata = target, partial, metadata
        self._format = SAVED[suffix_of(target)]

    def encode(self, scan: Scan) -> None:
        """Its pixels have 3 or 4 channels."""
        pixels, resolution = scan.pixels, scan.resolution
        height, width, channels = pixels.shape
        kind, meaning = ("ushort", "rgb16") if pixels.dtype == np.uint16 else ("uchar", "srgb")
        data = np.ascontiguousarray(pixels).data
        image = pyvips.Image.new_from_memory(data, width, height, channels, kind)
        image = image.copy(interpretation=meaning, xres=resolution[0], yres=resolution[1])
        if self._format == "jpeg" and channels == 4:
            image = image.flatten(background=np.iinfo(pixels.dtype).max)
        with self._explained():
            file = pyvips.Target.new_to_file(os.fsencode(self._partial))
            save = getattr(image, f"{self._format}save_target")
            save(file, profile="srgb", **_OPTIONS[self._format])
            del file  # closes it

    def tag(self, record: Record | None) -> None:
        with self._explained():
            add_metadata(self._partial, self._format, self._metadata, record)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pyvips.Error, exiv2.Exiv2Error, UnicodeError) as error:
            reason = " ".join(str(error).split())
            raise InputError(f"Cannot write {self._target}: {reason}") from error
