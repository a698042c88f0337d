"""A short film as one batch in memory, for a graph of nodes, and that batch as a video again."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from ..atomic import replacing
from ..errors import InputError
from ..prediction import Frame, Progress
from ..settings import VideoSettings
from .films import open_footage
from .formats import CONTAINERS, suffix_of
from .planning import Job
from .provenance import Record, fingerprint
from .video.container import explained
from .video.footage import Footage, TimedPhoto
from .video.writing import write_video

# The batch as float32, its result, and the working colour and 8-bit frames beside them.
_BYTES_A_PIXEL = 30


@dataclass(frozen=True)
class Film:
    """Where a batch came from."""

    path: Path
    frames: str  # the range
    shape: tuple[int, ...]  # BHW


def read_film(path: Path, frames: str, memory: int, progress: Progress) -> tuple[Tensor, Film]:
    """BHWC in 0..1, upright sRGB. Refuses more than can be colorized in `memory` bytes."""
    settings = VideoSettings(frames=frames)
    footage, (first, end) = _footage(path, settings), settings.frame_range()
    expected = min(footage.count, end or footage.count) - first
    photos: list[TimedPhoto] = []
    for photo in footage.photos(first, end, False):
        most = memory // (_BYTES_A_PIXEL * photo.size[0] * photo.size[1])
        if (count := max(expected, len(photos) + 1)) > most:
            raise InputError(
                f"{path.name} is too long for the free memory, which holds about {most} of these "
                f"{count} frames. Set frames to {first}:{first + most} for a trial, or use "
                "Colorize Files, which takes a film of any length."
            )
        photos.append(photo)
        progress(len(photos), count)
    if not photos:
        raise InputError(f"{path.name} has no frames in the range {frames}.")
    batch = torch.empty(len(photos), *photos[0].size, 3)
    for place, photo in zip(batch, photos, strict=True):
        place.copy_(photo.pixels[..., :3]).div_(photo.white)
    return batch, Film(path, frames, batch.shape[:3])


def write_film(
    target: Path, film: Film, batch: Tensor, quality: int, progress: Progress
) -> set[str]:
    """With the film's timing, geometry, sound and tags. Returns what the user should be told."""
    if batch.shape[:3] != film.shape:
        given, read = (f"{n} frames of {w} x {h}" for n, h, w in (batch.shape[:3], film.shape))
        raise InputError(
            f"The images are {given}, but the film is {read}. Keep its length and size."
        )
    settings = VideoSettings(frames=film.frames, quality=quality)
    footage = _footage(film.path, settings)

    def results() -> Iterator[tuple[Frame, Tensor]]:
        photos = footage.photos(*settings.frame_range(), False)
        for number, (photo, image) in enumerate(zip(photos, batch, strict=True)):
            scaled = image.expand(-1, -1, max(3, image.shape[2])).float().clamp(0, 1) * photo.white
            frame = Frame(photo=photo, number=number, lightness=torch.empty(0))
            yield frame, scaled.round_().to("cpu", photo.pixels.dtype)
            progress(number + 1, len(batch))

    # The graph's settings are unknown here, so no run of files takes this result for its own.
    record = Record(fingerprint([film.path]), {"model": "a workflow's", "frames": film.frames})
    with explained(f"Cannot write {target}"), replacing(target, [film.path], new=True) as partial:
        write_video(
            partial, CONTAINERS[suffix_of(target)], footage, results(), settings, record, False
        )
    return footage.notes


def _footage(path: Path, settings: VideoSettings) -> Footage:
    return open_footage(Job(path, path, Path(path.name)), settings)
