"""What every kind of film on disk gives: its frames in order, each with its place in time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import numpy as np
import torch

from ...imaging.pictures import Photo
from .geometry import Orientation
from .wide_color import WideColor


class TimedPhoto(Photo):
    """An upright frame, in sRGB or grey. Its times are in the footage's `time_base`."""

    def __init__(
        self, pixels: np.ndarray, pts: int, duration: int, original: np.ndarray | None = None
    ) -> None:
        super().__init__(torch.from_numpy(pixels))
        self.pts, self.duration = pts, duration
        self.original = original  # where `pixels` is only a view of wide colour


@dataclass(kw_only=True)
class Footage:
    path: Path
    count: int  # of frames; an estimate for some videos
    rate: Fraction
    time_base: Fraction
    pixel_aspect: Fraction = Fraction(1)
    orientation: Orientation = field(default_factory=Orientation)
    first_field: str | None = None
    wide_color: WideColor | None = None
    notes: set[str] = field(default_factory=set)  # what the user should be told

    def photos(self, first: int, end: int | None, deep: bool) -> Iterator[TimedPhoto]:
        """All of one size. `deep` asks for 16 bits."""
        raise NotImplementedError
