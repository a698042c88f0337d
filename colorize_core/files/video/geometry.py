"""How a video's stored frames are turned or mirrored for display, and how their fields lie."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.filter import Graph


@dataclass(frozen=True)
class Orientation:
    matrix: tuple[int, ...] | None = None  # FFmpeg's display matrix

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        data = frame.side_data.get("DISPLAYMATRIX")
        return cls(tuple(np.frombuffer(bytes(data), np.int32).tolist()) if data else None)

    @property
    def is_sideways(self) -> bool:
        return self.matrix is not None and abs(self.matrix[1]) > abs(self.matrix[0])

    def upright(self, stored: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self._flipped(self._swapped(stored)))

    def stored(self, upright: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self._swapped(self._flipped(upright)))

    def _swapped(self, pixels: np.ndarray) -> np.ndarray:
        return pixels.swapaxes(0, 1) if self.is_sideways else pixels

    def _flipped(self, pixels: np.ndarray) -> np.ndarray:
        a, b, _, c, d, *_ = self.matrix or (1, 0, 0, 0, 1)  # (x, y) is shown at (ax + cy, bx + dy)
        across, down = (c, b) if self.is_sideways else (a, d)
        return pixels[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]


def first_field(frame: av.VideoFrame) -> str | None:
    """ "tff" or "bff", for the top or the bottom one; None if the frame is progressive."""
    if not frame.interlaced_frame:
        return None
    # PyAV has no name for this flag, but a filter can test it.
    graph = frame_filter(frame, "select", "eq(interlace_type,TOPFIRST)")
    graph.push(frame)
    try:
        graph.pull()
    except BlockingIOError:
        return "bff"
    return "tff"


def frame_filter(like: av.VideoFrame, name: str, arguments: str) -> Any:
    graph = Graph()
    source = graph.add_buffer(
        width=like.width,
        height=like.height,
        format=like.format,
        time_base=like.time_base or Fraction(1),
    )
    graph.link_nodes(source, graph.add(name, arguments), graph.add("buffersink")).configure()
    return graph
