"""Streams a film through the pipeline, into a video or into one picture for each frame."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from torch import Tensor

from ..errors import InputError
from ..imaging.workers import lone_threads
from ..pipeline import Pipeline
from ..prediction import Frame, Progress
from ..settings import VideoSettings
from ..stages.hints import Painted
from .formats import VIDEOS, suffix_of
from .planning import Job
from .video.clip import Clip
from .video.footage import Footage, TimedPhoto
from .video.stills import Animation, Reel

_READ_AHEAD = 4


def open_footage(job: Job, settings: VideoSettings) -> Footage:
    if job.frames:
        return Reel(job.frames, settings.fps)
    if suffix_of(job.source) not in VIDEOS:
        return Animation(job.source)
    clip = Clip(job.source)
    if clip.is_cut_short and settings.frame_range()[1] is None:
        raise InputError(
            f"{job.source} is cut short. Copy it again; or to colorize what is there, give a range "
            "of frames with an end, such as 0:1000000."
        )
    if clip.is_cut_short:
        clip.notes.add("The original is cut short.")
    return clip


def colorized_frames(
    footage: Footage,
    pipeline: Pipeline,
    settings: VideoSettings,
    painted: Painted,
    mask: np.ndarray | None,
    progress: Progress,
) -> Iterator[tuple[Frame, Tensor]]:
    """Those in the settings' range, and at least one. `painted` is by frame number in the source."""
    first, end = settings.frame_range()
    painted = {n - first: s for n, s in painted.items() if n >= first and (end is None or n < end)}
    expected, done = min(footage.count or end or 0, end or footage.count) - first, 0
    for frame, result in pipeline.stream(
        lambda: _read_ahead(footage.photos(first, end, settings.prores)),
        painted,
        mask,
        settings.stabilize,
    ):
        yield frame, result
        done = frame.number + 1
        progress(done, max(done, expected))
    if not done:
        raise InputError(f"{footage.path} has no frames in the range {settings.frames}.")


def _read_ahead(photos: Iterator[TimedPhoto]) -> Iterator[TimedPhoto]:
    """A thread decodes the next few frames while this one is coloured."""
    with lone_threads(1) as reader:
        coming = deque(reader.submit(next, photos, None) for _ in range(_READ_AHEAD))
        while photo := coming.popleft().result():
            coming.append(reader.submit(next, photos, None))
            yield photo


def frame_targets(job: Job, lead: Path, settings: VideoSettings) -> dict[Path, Path]:
    """The result of each numbered frame in the range, named as the first one's, `lead`, is."""
    frames = job.frames[slice(*settings.frame_range())]
    return {
        frame: lead.with_name(frame.stem + lead.name[len(frames[0].stem) :]) for frame in frames
    }
