"""JPEGs of any picture or result, for a browser: a thumbnail, or a stand-in at full size."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyvips

from ..errors import InputError
from .formats import CONTAINERS, suffix_of
from .reading import explained, read_picture, read_thumbnail
from .video import container
from .video.clip import Clip

SIDE = 640
_VIEWABLE = {".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".avif"}
# A film's thumbnail is this many frames across and down, and so is its stand-in.
_FEW, _MANY = 2, 3


def is_viewable(path: Path) -> bool:
    """Whether the common browsers all show it."""
    if suffix_of(path) != ".mp4":
        return suffix_of(path) in _VIEWABLE
    with suppress(av.FFmpegError, IndexError), container.open_video(path) as video:
        context = container.picture_tracks(video)[0].codec_context
        return bool(context) and (context.name, context.pix_fmt) == ("h264", "yuv420p")
    return False


def thumbnail(path: Path, grey: bool = False) -> bytes:
    with explained(path):
        is_film = suffix_of(path) in CONTAINERS
        image = _stills(path, _FEW) if is_film else _image(read_thumbnail(path, SIDE))
        image = image.thumbnail_image(SIDE)
        return (image.colourspace("b-w") if grey else image).jpegsave_buffer(Q=85)


def stand_in(path: Path) -> bytes:
    """Of a film, frames from all through it."""
    with explained(path):
        is_film = suffix_of(path) in CONTAINERS
        image = _stills(path, _MANY) if is_film else _image(read_picture(path).pixels)
        return image.jpegsave_buffer(Q=92)


def _image(pixels: np.ndarray) -> pyvips.Image:
    """8-bit sRGB on white."""
    image = pyvips.Image.new_from_array(pixels, interpretation="auto").colourspace("srgb")
    return image.flatten(background=255) if image.hasalpha() else image


def _stills(path: Path, across: int) -> pyvips.Image:
    clip, stills = Clip(path), []
    with container.open_video(path) as video:
        for number in range(across**2):
            frame = _frame_at(video, (number + 0.5) / across**2)
            pixels = frame.to_ndarray(format="gbrp16le" if clip.wide_color else "rgb24")
            pixels = clip.wide_color.view(pixels) if clip.wide_color else pixels
            stills.append(_image(clip.orientation.upright(pixels)))
    wide, tall = (float(clip.pixel_aspect), 1)[:: -1 if clip.orientation.is_sideways else 1]
    return pyvips.Image.arrayjoin(stills, across=across, shim=4).resize(wide, vscale=tall)


def _frame_at(video: Any, share: float) -> av.VideoFrame:
    track, time = container.picture_tracks(video)[0], round(share * (video.duration or 0))
    video.seek(time)
    frame = None
    for frame in video.decode(track):
        if frame.time * av.time_base >= time:
            break
    if frame is None:
        raise InputError(f"{video.name} is damaged or cut short.")
    return frame
