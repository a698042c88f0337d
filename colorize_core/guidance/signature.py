"""Tells whether edits were made on this photo, even if it has since been resized or retoned."""

import numpy as np

from ..imaging.pictures import Photo
from .edits import Edits

_SIDE = 10
_SAME = 0.985  # a correlation


def signature(photo: Photo) -> str:
    """A tiny thumbnail, in hex."""
    return (photo.lightness((_SIDE, _SIDE)) * 2.55).round().byte().numpy().tobytes().hex()


def is_foreign(edits: Edits, own: str) -> bool:
    """Whether the edits say that they were made on another photo than the one signed `own`."""
    if not edits.points or edits.photo in ("", own):
        return False
    try:
        a, b = (
            np.frombuffer(bytes.fromhex(each), np.uint8).reshape(_SIDE**2).astype(float)
            for each in (edits.photo, own)
        )
    except ValueError:
        return True
    a, b = a - a.mean(), b - b.mean()
    return bool(a @ b <= _SAME * np.linalg.norm(a) * np.linalg.norm(b))
