"""Text subtitles that the result's container cannot hold as they are."""

from typing import Any

_TEXT = {"subrip", "ass", "ssa", "webvtt", "mov_text", "text"}
_COPIED = {
    "mp4": {"mov_text", "dvd_subtitle"},
    "mov": {"mov_text"},
    "matroska": {
        "subrip",
        "ass",
        "ssa",
        "webvtt",
        "dvd_subtitle",
        "dvb_subtitle",
        "hdmv_pgs_subtitle",
    },
}


def can_copy_subtitles(track: Any, container: str) -> bool:
    return track.codec_context.codec.canonical_name in _COPIED[container]


def is_text(track: Any) -> bool:
    return track.codec_context.codec.canonical_name in _TEXT


class SubtitleEncoder:
    def __init__(self, source: Any, output: Any) -> None:
        self._decoder, self._output = source.codec_context, output
        self._decoder.open(strict=False)  # which makes the header of styles
        self.track = output.add_stream("subrip" if output.format.name == "matroska" else "mov_text")
        self.track.codec_context.subtitle_header = self._decoder.subtitle_header
        self.track.codec_context.time_base = self.track.time_base = source.time_base

    def add(self, packet: Any) -> None:
        if subtitle := self._decoder.decode2(packet):
            made = self.track.codec_context.encode_subtitle(subtitle)
            made.stream, made.time_base = self.track, packet.time_base
            made.pts, made.dts, made.duration = packet.pts, packet.pts, packet.duration
            self._output.mux(made)

    def finish(self) -> None:
        """It holds nothing back."""
