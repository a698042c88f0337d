"""Encodes the picture of a result, with the original's geometry, fields and kind of colour."""

from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from ...imaging.filters import Size
from ...settings import VideoSettings
from .clip import EXACT
from .footage import Footage
from .geometry import Orientation, frame_filter
from .wide_color import BT709, BT2020, WideColor


class PictureEncoder:
    def __init__(
        self,
        output: Any,
        footage: Footage,
        size: Size,
        wide: WideColor | None,
        settings: VideoSettings,
    ) -> None:
        """`size` is upright."""
        self._output, self._time_base = output, footage.time_base
        self._orientation, aspect = footage.orientation, footage.pixel_aspect
        # Few players turn a Matroska file, so it is stored upright, unless that would mix up fields.
        if output.format.name == "matroska" and not footage.first_field:
            self._orientation = Orientation()
            aspect = 1 / aspect if footage.orientation.is_sideways else aspect
        height, width = size[:: -1 if self._orientation.is_sideways else 1]
        self._field = None if height % 2 else footage.first_field
        codec, pixels, options = _codec(settings, width, height, bool(self._field), bool(wide))
        if self._field:
            options |= {
                "flags": "+ildct+ilme",
                "field_order": "tb" if self._field == "tff" else "bt",
            }
        if self._field and not settings.prores:
            options["x264-params"] = f"{self._field}=1"
        self.track = output.add_stream(codec, footage.rate, options)
        context = self.track.codec_context
        # With PyAV's default, slices, the encoder would not run beside the next frame's colouring.
        context.thread_type = "AUTO"
        context.width, context.height, context.pix_fmt = width, height, pixels
        context.time_base = self.track.time_base = footage.time_base
        context.sample_aspect_ratio, context.color_range = aspect, ColorRange.MPEG
        context.color_primaries = wide.primaries if wide else BT709
        context.color_trc = wide.transfer if wide else BT709
        context.colorspace = BT2020 if context.color_primaries == BT2020 else BT709
        if self._orientation.matrix:
            self.track.set_display_matrix(self._orientation.matrix)
        self._reformatter = VideoReformatter()
        self._set_field: Any = None
        self._durations: dict[int, int] = {}

    def add(self, upright: np.ndarray, pts: int, duration: int) -> None:
        """(H, W, 3 or 4), uint8 or uint16."""
        rgb, context = self._orientation.stored(_on_white(upright)), self.track.codec_context
        frame = av.VideoFrame.from_ndarray(rgb, "rgb24" if rgb.dtype == np.uint8 else "rgb48le")
        # The result inherits this; older PyAV cannot name BT.2020 as `dst_colorspace`.
        frame.colorspace = context.colorspace
        frame = self._reformatter.reformat(
            frame,
            format=context.pix_fmt,
            src_color_range=ColorRange.JPEG,
            dst_color_range=ColorRange.MPEG,
            interpolation=EXACT,
            threads=1,
        )
        # ProRes takes these from each frame.
        frame.color_primaries, frame.color_trc = context.color_primaries, context.color_trc
        frame.pts, frame.time_base = pts, Fraction(self._time_base)
        if self._field:
            self._set_field = self._set_field or frame_filter(frame, "setfield", self._field)
            self._set_field.push(frame)
            frame = self._set_field.pull()
        self._durations[pts] = duration
        self._mux(frame)

    def finish(self) -> None:
        self._mux(None)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self.track.encode(frame):
            # Without its duration, the last frame would be dropped by some players.
            packet.duration = self._durations.pop(packet.pts, packet.duration)
            self._output.mux(packet)


def _codec(
    settings: VideoSettings, width: int, height: int, interlaced: bool, deep: bool
) -> tuple[str, str, dict[str, str]]:
    if settings.prores:
        return "prores_ks", "yuv422p10le", {"profile": "hq"}
    # H.264 can halve the chroma only of even sizes, which goes for each field too.
    pixels = "yuv444p" if width % 2 or height % (4 if interlaced else 2) else "yuv420p"
    # Above 720p the encoder is the slowest step. This nearly halves its time, for larger files.
    preset = "superfast" if width * height > 1280 * 720 else "veryfast"
    options = {"crf": str(45 - 0.35 * settings.quality), "preset": preset}
    return "libx264", pixels + "10le" * deep, options


def _on_white(pixels: np.ndarray) -> np.ndarray:
    if pixels.shape[2] == 3:
        return pixels
    white = np.float32(np.iinfo(pixels.dtype).max)
    return (
        (white + (pixels[..., :3] - white) * (pixels[..., 3:] / white)).round().astype(pixels.dtype)
    )
