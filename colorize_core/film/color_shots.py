"""Finds the shots of a film that are already in colour."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice
from statistics import median

from ..prediction import Frame
from ..prints.toning import color_evidence
from .shots import mark_shots

# A shot is judged by this many frames, which reach past most of a fade from black.
_LOOK_AHEAD = 16
# In `color_evidence`: the line for a shot; and how plain it must be, in how many frames running, that
# a dissolve or a missed cut has changed the matter.
_LIKELY, _PLAINLY_NOT, _PLAINLY, _RUN = 0.9, 0.25, 1.8, 5


def mark_color_shots(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Sets `in_color`. Frames that come without shots are judged by shot too, or colour would flicker."""
    if (first := next(frames := iter(frames), None)) is None:
        return
    frames = chain([first], frames)
    shots = groupby(mark_shots(frames) if first.shot is None else frames, lambda frame: frame.shot)
    for frame in chain.from_iterable(_marked(shot) for _, shot in shots):
        yield replace(frame, shot=None, is_key=True) if first.shot is None else frame


def _marked(shot: Iterator[Frame]) -> Iterator[Frame]:
    measured = ((frame, color_evidence(frame.photo)) for frame in shot)
    window, in_color = deque(islice(measured, _LOOK_AHEAD)), None
    while window:
        known = [evidence for _, evidence in window if evidence is not None]
        frame, own = window.popleft()
        if in_color is None and known:
            in_color = median(known) > _LIKELY
        if own is not None and len(run := known[:_RUN]) == _RUN:
            in_color = min(run) > _PLAINLY or (in_color and max(run) > _PLAINLY_NOT)
        yield replace(frame, in_color=bool(in_color))
        window.extend(islice(measured, 1))
