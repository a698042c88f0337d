"""Films that are pictures: an animated GIF, WebP or PNG, or a scanner's numbered frames."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from ...errors import InputError
from ..formats import MAY_BE_ANIMATED, suffix_of
from ..reading import BAD_FILE, explained, read_picture
from .footage import Footage, TimedPhoto

# Browsers show a frame that states no time, or the shortest one, for this many milliseconds.
_USUAL_DELAY = 100


def is_animated(path: Path) -> bool:
    """Reads only as far as the second frame."""
    if suffix_of(path) in MAY_BE_ANIMATED and path.is_file():
        with suppress(Image.DecompressionBombWarning, *BAD_FILE), Image.open(path) as picture:
            return picture.format != "TIFF" and getattr(picture, "is_animated", False)
    return False


class Animation(Footage):
    def __init__(self, path: Path) -> None:
        with explained(path), Image.open(path) as picture:
            count = getattr(picture, "n_frames", 1)
            picture.load()
            rate = Fraction(1000, _delay(picture))
        super().__init__(path=path, count=count, rate=rate, time_base=Fraction(1, 1000))

    def photos(self, first: int, end: int | None, deep: bool) -> Iterator[TimedPhoto]:
        pts = 0
        with explained(self.path), Image.open(self.path) as picture:
            for number, frame in enumerate(islice(ImageSequence.Iterator(picture), end)):
                pixels = np.array(frame.convert("RGBA" if frame.has_transparency_data else "RGB"))
                if number >= first:
                    yield TimedPhoto(pixels, pts, _delay(frame))
                pts += _delay(frame)


def _delay(frame: Image.Image) -> int:
    stated = round(frame.info.get("duration", 0))
    return stated if stated > 10 else _USUAL_DELAY


class Reel(Footage):
    def __init__(self, frames: Sequence[Path], fps: float) -> None:
        # 23.976 and 29.97 stand for the rates of NTSC.
        ntsc = Fraction(round(fps) * 1000, 1001)
        rate = (
            ntsc if fps % 1 and abs(ntsc - fps) < 0.005 else Fraction(fps).limit_denominator(1000)
        )
        super().__init__(path=frames[0], count=len(frames), rate=rate, time_base=1 / rate)
        self.frames = frames
        self.resolution = (1.0, 1.0)  # of the frame that was read last

    def photos(self, first: int, end: int | None, deep: bool) -> Iterator[TimedPhoto]:
        """Each at the depth of its file."""
        size = None
        for number, path in enumerate(self.frames[first:end], first):
            scan = read_picture(path)
            size, self.resolution = size or scan.pixels.shape[:2], scan.resolution
            if scan.pixels.shape[:2] != size:
                raise InputError(
                    f"{path} is not of the size of the frames before it, so of no one film."
                )
            yield TimedPhoto(scan.pixels, number, 1)
