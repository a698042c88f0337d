"""Streams a video through the pipeline, keeping its timing, sound, rotation and pixel shape."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
import torch
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from ..atomic import replacing
from ..errors import InputError
from ..imaging.pictures import Photo
from ..pipeline import Pipeline
from ..prediction import Progress
from ..settings import VideoSettings
from ..stages.hints import Painted
from .metadata import MARK
from .sound import Sound

CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
_BT709 = 1  # FFmpeg's number for that matrix, transfer curve and set of primaries
# SWS_BILINEAR, SWS_ACCURATE_RND and SWS_FULL_CHR_H_INT, which older PyAV has no names for.
_EXACT = 0x2 | 0x40000 | 0x2000


@dataclass(frozen=True)
class _Moment:
    """A decoded frame's place in time."""

    pts: int
    duration: int
    rotation: int


class _TimedPhoto(Photo):
    def __init__(self, pixels: torch.Tensor, moment: _Moment) -> None:
        super().__init__(pixels)
        self.moment = moment


def is_video_result(path: Path) -> bool:
    try:
        with _open(path) as video:
            return any(MARK in value for value in video.metadata.values())
    except (av.FFmpegError, OSError, UnicodeError):
        return False


def write_video(
    source: Path,
    target: Path,
    pipeline: Pipeline,
    settings: VideoSettings,
    painted: Painted,
    mask: np.ndarray | None,
    progress: Progress,
) -> None:
    """`painted` is by frame number in the source."""
    if settings.prores and target.suffix.lower() == ".mp4":
        raise InputError(f"{target} cannot hold ProRes. End its name in .mov.")
    first, end = settings.frame_range()
    painted = {n - first: s for n, s in painted.items() if n >= first and (end is None or n < end)}

    def photos() -> Iterator[Photo]:
        return _decode(source, first, end, settings.prores)

    try:
        with (
            _open(source) as original,
            replacing(target) as partial,
            av.open(str(partial.absolute()), "w", CONTAINERS[target.suffix.lower()]) as output,
        ):
            if not original.streams.video:
                raise InputError(f"{source} has no picture track.")
            track, writer = original.streams.video[0], None
            seconds = (original.duration or 0) / av.time_base
            expected = (end or track.frames or round(seconds * (track.guessed_rate or 25))) - first
            for frame, result in pipeline.stream(photos, painted, mask, settings.stabilize):
                photo, done = cast(_TimedPhoto, frame.photo), frame.number + 1
                if writer is None:
                    writer = _Writer(original, output, settings, photo, photo.moment, first > 0)
                writer.add(result.numpy(), photo.moment)
                progress(done, max(done, expected))
            if writer is None:
                raise InputError(f"{source} has no frames in the range {settings.frames}.")
            writer.finish(whole=end is None)
    except av.FFmpegError as error:
        raise InputError(
            f"Cannot turn the video {source} into {target}: {error.strerror}."
        ) from error
    except UnicodeError as error:
        raise InputError(
            f"{source} has tags that are not UTF-8. Update av, or remove the tags."
        ) from error


def _open(path: Path) -> "av.container.InputContainer":
    # An absolute path is never read as a URL, and a playlist in disguise may open nothing further.
    options = {
        "protocol_whitelist": "file",
        "format_whitelist": "mov,matroska,avi,mpeg,mpegts,mxf,asf,ogg,dv",
    }
    return av.open(str(path.absolute()), container_options=options)


def _decode(path: Path, first: int, end: int | None, deep: bool) -> Iterator[Photo]:
    """Upright frames, all of the first one's size."""
    with _open(path) as video:
        track, reformatter = video.streams.video[0], VideoReformatter()
        assert track.time_base
        step = round(1 / ((track.guessed_rate or 25) * track.time_base))
        size, pts, packets = (track.codec_context.width, track.codec_context.height), None, 0

        def frames() -> Iterator[av.VideoFrame]:
            nonlocal packets
            for packet in video.demux(track):
                packets += packet.size > 0
                if packet.is_corrupt:
                    raise InputError(
                        f"{path} is damaged or cut short. Copy it again, or repair it."
                    )
                yield from packet.decode()

        for number, frame in enumerate(frames()):
            if number == end:
                return
            usable = frame.pts is not None and (pts is None or frame.pts > pts)
            pts = frame.pts if usable else 0 if pts is None else pts + step
            if number >= first:
                rgb = reformatter.reformat(
                    frame,
                    *size,
                    "rgb48le" if deep else "rgb24",
                    interpolation=_EXACT,
                    src_color_range=frame.color_range,
                    dst_color_range=ColorRange.JPEG,
                    threads=1,
                )
                upright = np.ascontiguousarray(
                    np.rot90(rgb.to_ndarray(), round(frame.rotation / 90))
                )
                yield _TimedPhoto(
                    torch.from_numpy(upright),
                    _Moment(pts or 0, frame.duration or step, frame.rotation),
                )
        # An MP4 lists its frames exactly; other containers only estimate.
        if "mp4" in video.format.name and packets < track.frames:
            raise InputError(
                f"{path} is cut short after {packets} of {track.frames} frames. Copy it again."
            )


class _Writer:
    def __init__(
        self,
        original: "av.container.InputContainer",
        output: "av.container.OutputContainer",
        settings: VideoSettings,
        photo: Photo,
        start: _Moment,
        trimmed: bool,
    ) -> None:
        source = original.streams.video[0]
        assert source.time_base
        self._output, self._time_base = output, source.time_base
        self._turns, self._offset = round(start.rotation / 90), start.pts if trimmed else 0
        self._durations: dict[int, int] = {}
        self._reformatter = VideoReformatter()
        height, width = photo.size[:: -1 if self._turns % 2 else 1]
        if settings.prores:
            codec, pixels, options = "prores_ks", "yuv422p10le", {"profile": "hq"}
        else:
            # H.264 can halve the chroma only of even sizes.
            pixels = "yuv444p" if width % 2 or height % 2 else "yuv420p"
            codec, options = (
                "libx264",
                {"crf": str(45 - 0.35 * settings.quality), "preset": "veryfast"},
            )
        track: Any = output.add_stream(codec, source.guessed_rate or 25, options)
        context = track.codec_context
        context.width, context.height, context.pix_fmt = width, height, pixels
        context.time_base = track.time_base = source.time_base
        context.colorspace = context.color_primaries = context.color_trc = _BT709
        context.color_range = ColorRange.MPEG
        if source.sample_aspect_ratio:
            context.sample_aspect_ratio = source.sample_aspect_ratio
        if start.rotation:
            track.set_display_rotation(start.rotation)
        self._track = track
        tags = {name.lower(): value for name, value in original.metadata.items()}
        output.metadata.update(tags | {"comment": f"{tags.get('comment', '')} {MARK}".strip()})
        self._sound = Sound(original, output, self._offset * source.time_base if trimmed else None)

    def add(self, rgb: np.ndarray, moment: _Moment) -> None:
        stored = np.ascontiguousarray(np.rot90(rgb, -self._turns))
        frame = av.VideoFrame.from_ndarray(stored, "rgb24" if rgb.dtype == np.uint8 else "rgb48le")
        frame = self._reformatter.reformat(
            frame,
            format=self._track.codec_context.pix_fmt,
            dst_colorspace=Colorspace.ITU709,
            src_color_range=ColorRange.JPEG,
            dst_color_range=ColorRange.MPEG,
            interpolation=_EXACT,
            threads=1,
        )
        frame.pts, frame.time_base = moment.pts - self._offset, self._time_base
        self._durations[frame.pts] = moment.duration
        self._mux(frame)
        self._sound.copy_until((moment.pts + moment.duration) * self._time_base)

    def finish(self, whole: bool) -> None:
        self._mux(None)
        self._sound.finish(whole)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._track.encode(frame):
            # Without its duration, the last frame would be dropped by some players.
            packet.duration = self._durations.pop(packet.pts, packet.duration)
            self._output.mux(packet)
