"""Reads the picture of a video file."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from ...errors import InputError
from .container import explained, open_video, picture_tracks
from .footage import Footage, TimedPhoto
from .geometry import Orientation, first_field
from .timeline import RECORDED, packets
from .truncation import is_cut_short
from .wide_color import WideColor

# SWS_BILINEAR, SWS_ACCURATE_RND and SWS_FULL_CHR_H_INT, which older PyAV has no names for.
EXACT = 0x2 | 0x40000 | 0x2000
_UNSPECIFIED, _TALLEST_SD = 2, 576
_FIELD_ORDERS = {2: "tff", 4: "tff", 3: "bff", 5: "bff"}  # AVFieldOrder


class Clip(Footage):
    def __init__(self, path: Path) -> None:
        with explained(f"Cannot read the video {path}"), open_video(path) as video:
            tracks = picture_tracks(video)
            if not tracks or tracks[0].codec_context is None:
                raise InputError(f"{path} has no picture track that FFmpeg can decode.")
            track = tracks[0]
            rate = _fraction(track.guessed_rate or 25)
            super().__init__(
                path=path,
                count=track.frames or round((video.duration or 0) / av.time_base * rate),
                rate=rate,
                time_base=_fraction(track.time_base),
                pixel_aspect=_fraction(track.sample_aspect_ratio or 1),
            )
            self.is_cut_short = is_cut_short(path, video.format.name)
            if (frame := next((frame for frame, _ in self._frames(video)), None)) is None:
                raise InputError(f"{path} has no frame that can be decoded.")
            self._size = frame.width, frame.height
            self.orientation = Orientation.of(frame)
            self.wide_color = WideColor.of(frame.color_primaries, frame.color_trc)
            stated = _FIELD_ORDERS.get(getattr(track.codec_context, "field_order", 0))
            self.first_field = first_field(frame) or _later_field(video, track) or stated

    def photos(self, first: int, end: int | None, deep: bool) -> Iterator[TimedPhoto]:
        reformatter, step = VideoReformatter(), max(1, round(1 / (self.rate * self.time_base)))
        pts = None
        with explained(f"Cannot read the video {self.path}"), open_video(self.path) as video:
            for number, (frame, time) in enumerate(islice(self._frames(video), end)):
                following = 0 if pts is None else pts + step
                pts = time if time is not None and (pts is None or time > pts) else following
                if number >= first:
                    pixels = self.orientation.upright(self._pixels(reformatter, frame, deep))
                    if self.wide_color:
                        view = self.wide_color.view(pixels)
                        yield TimedPhoto(view, pts, frame.duration or step, pixels)
                    else:
                        yield TimedPhoto(pixels, pts, frame.duration or step)

    def _pixels(self, reformatter: VideoReformatter, frame: av.VideoFrame, deep: bool) -> Any:
        """(H, W, 3), or one channel if the frame has no chroma, which makes each later step quicker."""
        # Planar, since with these flags swscale turns 4:2:0 into purple rgb48, and is slow to rgb24.
        layout = "gbrp" if self.wide_color or not _is_neutral(frame) else "gray"
        # Players take untagged HD for BT.709, where FFmpeg would take BT.601. Grey needs no
        # matrix, and naming one would send it through RGB at four times the cost.
        is_untagged_hd = frame.colorspace == _UNSPECIFIED and frame.height > _TALLEST_SD
        converted = reformatter.reformat(
            frame,
            *self._size,
            layout + "16le" if deep or self.wide_color else layout,
            src_colorspace=Colorspace.ITU709 if is_untagged_hd and layout != "gray" else None,
            interpolation=EXACT,
            src_color_range=frame.color_range,
            dst_color_range=ColorRange.JPEG,
            threads=1,
        )
        return np.atleast_3d(converted.to_ndarray())

    def _frames(self, video: Any) -> Iterator[tuple[av.VideoFrame, int | None]]:
        track = picture_tracks(video)[0]
        # AVI stores no display times, and FFmpeg's guesses are late where frames are reordered. But
        # the n-th frame is shown in the n-th packet's place.
        places: deque[int] = deque()
        for packet in packets(video, [track]):
            frames = self._decoded(packet, video.format.name in RECORDED)
            if video.format.name == "avi" and packet.size:
                places.append(packet.dts)
                if len(places) > track.codec_context.reorder_depth + len(frames):
                    places.popleft()  # a packet that gave no frame
            yield from ((frame, places.popleft() if places else frame.pts) for frame in frames)

    def _decoded(self, packet: Any, may_drop_out: bool) -> list[av.VideoFrame]:
        frames, is_damaged = [], packet.is_corrupt
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            is_damaged = True
        if is_damaged and not (may_drop_out or self.is_cut_short):
            raise InputError(f"{self.path} is damaged or cut short. Copy it again, or repair it.")
        if is_damaged or any(frame.is_corrupt for frame in frames):
            self.notes.add("Some frames of the original are damaged.")
        return frames


def _is_neutral(frame: Any) -> bool:
    """Whether it is 8-bit YUV, with both chroma planes at their middle."""
    return bool(re.fullmatch(r"yuvj?4..p", frame.format.name)) and all(
        (np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width] == 128).all()
        for plane in frame.planes[1:]
    )


def _later_field(video: Any, track: Any) -> str | None:
    """A disc or a broadcast may open with a progressive title."""
    for tenth in 1, 3, 5, 7, 9:
        with suppress(av.FFmpegError):
            video.seek((video.start_time or 0) + (video.duration or 0) * tenth // 10)
            for frame in islice(video.decode(track), 1):
                if field := first_field(frame):
                    return field
    return None


def _fraction(number: Any) -> Fraction:
    """Newer PyAV has a type of its own for these."""
    return Fraction(number.numerator, number.denominator)
