"""Writes a colorized film as a video, keeping all that the original has beside its picture."""

from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from itertools import chain
from math import inf
from pathlib import Path
from typing import Any, cast

import av
from torch import Tensor

from ...prediction import Frame
from ...settings import VideoSettings
from ..provenance import Record
from .clip import Clip
from .container import lasting_tags, marked_tags, open_video, picture_tracks
from .encoder import PictureEncoder
from .footage import Footage, TimedPhoto
from .timecode import later_timecode
from .tracks import OtherTracks

# The tags that MP4 and MOV both have a place for. Others need QuickTime's keys, which fewer tools show.
_USUAL_TAGS = {
    *("title", "artist", "album", "date", "comment", "genre", "copyright", "description"),
    *("keywords", "location", "location-eng", "creation_time"),
}


def write_video(
    path: Path,
    container: str,
    footage: Footage,
    results: Iterator[tuple[Frame, Tensor]],
    settings: VideoSettings,
    record: Record,
    is_layer: bool,
) -> None:
    """`results` are those of the frames in the settings' range, and at least one."""
    first, end = settings.frame_range()
    opening = next(results)
    photo = cast(TimedPhoto, opening[0].photo)
    wide = None if is_layer else footage.wide_color
    with ExitStack() as files:
        original = (
            files.enter_context(open_video(footage.path)) if isinstance(footage, Clip) else None
        )
        tags = marked_tags(original.metadata if original else {}, record)
        keyed = {"movflags": "use_metadata_tags"} if tags.keys() - _USUAL_TAGS else {}
        options = {} if container == "matroska" else keyed
        output = files.enter_context(av.open(str(path.absolute()), "w", container, options))
        output.metadata.update(tags)
        picture, others = PictureEncoder(output, footage, photo.size, wide, settings), None
        start = photo.pts * footage.time_base
        if original:
            if not first:  # the sound may start before the picture
                start = min(start, Fraction(max(0, original.start_time or 0), av.time_base))
            picture.track.metadata.update(_picture_tags(original, first, footage.rate))
            others = OtherTracks(original, output, start, trimmed=first > 0)
            others.add_chapters(start + (end - first) / footage.rate if end else inf)
            footage.notes |= others.notes

        for frame, result in chain([opening], results):
            photo, pixels = cast(TimedPhoto, frame.photo), result.numpy()
            if wide and photo.original is not None:
                pixels = photo.original if frame.in_color else wide.restored(pixels, photo.original)
            picture.add(pixels, photo.pts - round(start / footage.time_base), photo.duration)
            reached = (photo.pts + photo.duration) * footage.time_base
            if others:
                others.copy_until(reached)
        picture.finish()
        if others:
            others.finish(reached if end else inf)


def _picture_tags(original: Any, first: int, rate: Fraction) -> dict[str, str]:
    tags = lasting_tags(picture_tracks(original)[0].metadata)
    for holder in (*original.streams, original):
        for name, value in holder.metadata.items():
            if name.lower() == "timecode":
                return tags | {"timecode": later_timecode(value, first, rate)}
    return tags
