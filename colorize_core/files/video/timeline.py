"""Gives the packets of a video one running clock, so that picture and sound stay in step."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import av

# Formats that are recorded as they come. Their clocks jump at each join, and dropouts are normal.
RECORDED = ("mpeg", "mpegts", "mpegvideo", "dv", "wtv")
_LONGEST_PAUSE = 10  # seconds


def packets(video: "av.container.InputContainer", tracks: Sequence[Any]) -> Iterator[Any]:
    """Those of `tracks`, each track's last being the empty one that flushes its decoder."""
    if not tracks or video.format.name not in RECORDED:
        yield from video.demux(*tracks) if tracks else ()
        return
    # Every track is read, so that readers of different tracks find the same shifts.
    wanted, clock = {track.index for track in tracks}, _Clock()
    for packet in video.demux():
        if packet.dts is not None:
            shift = round(clock.shift_of(packet) / packet.time_base)
            packet.dts += shift
            packet.pts = None if packet.pts is None else packet.pts + shift
        if packet.stream and packet.stream.index in wanted:
            yield packet


class _Clock:
    """The first track to reach a join decides its shift; the others take that when they get there."""

    def __init__(self) -> None:
        self._newest = Fraction(0)
        self._end: Fraction | None = None  # of all that came so far, shifted
        self._tracks: dict[int, tuple[Fraction, Fraction]] = {}  # each one's shift and last time

    def shift_of(self, packet: Any) -> Fraction:
        if packet.stream.type not in ("video", "audio"):  # too sparse to show a jump
            return self._newest
        time = packet.dts * packet.time_base
        shift, last = self._tracks.get(packet.stream.index, (self._newest, time))
        if self._end is not None and not (
            last <= time and time + shift < self._end + _LONGEST_PAUSE
        ):
            if shift == self._newest:
                self._newest = self._end - time
            shift = self._newest
        self._tracks[packet.stream.index] = shift, time
        end = max(packet.dts, packet.pts or 0) + (packet.duration or 0)
        self._end = max(end * packet.time_base + shift, self._end or Fraction(0))
        return shift
