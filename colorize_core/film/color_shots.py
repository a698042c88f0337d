"""Finds the shots of a film that are already in colour."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby

from ..prediction import Frame
from ..prints.toning import is_in_color


def mark_color_shots(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Sets `in_color` for each shot from its first frame; without shots, for each frame."""
    for _, shot in groupby(
        frames, lambda frame: frame.number if frame.shot is None else frame.shot
    ):
        first = next(shot)
        in_color = is_in_color(first.photo)
        yield from (replace(frame, in_color=in_color) for frame in chain([first], shot))
