"""Sound that the result's container cannot hold as it is."""

from contextlib import suppress
from fractions import Fraction
from typing import Any

import av
from av.filter import Graph

from ...errors import InputError

# What players read from each container, which is less than FFmpeg would write.
_EVERYWHERE = {"aac", "mp2", "mp3", "ac3", "eac3", "alac"}
_COPIED = {
    "mp4": {*_EVERYWHERE, "opus", "flac", "dts"},
    "mov": _EVERYWHERE,
    "matroska": {*_EVERYWHERE, "opus", "flac", "dts", "vorbis", "truehd"},
}
_LOWEST_MP3_RATE = 16000  # in an MP4
_AAC_BITS_A_CHANNEL = 128_000


def can_copy_sound(track: Any, container: str) -> bool:
    name, rate = track.codec_context.codec.canonical_name, track.codec_context.sample_rate
    return name in _COPIED[container] and (name != "mp3" or rate >= _LOWEST_MP3_RATE)


class SoundEncoder:
    """Keeps the rate and the channels: as AAC in an MP4, and elsewhere without loss as PCM."""

    def __init__(self, source: Any, output: Any) -> None:
        given = source.codec_context
        name = "aac" if output.format.name == "mp4" else _pcm_for(given)
        rates = av.Codec(name, "w").audio_rates or [given.sample_rate]
        rate = given.sample_rate if given.sample_rate in rates else 48000
        self.track = output.add_stream(name, rate, layout=_layout_for(given.layout, name))
        if name == "aac":
            if given.layout.nb_channels > 8:
                raise InputError(
                    f"An MP4 cannot hold {given.layout.nb_channels} channels of sound. Write a .mov."
                )
            self.track.codec_context.bit_rate = _AAC_BITS_A_CHANNEL * given.layout.nb_channels
        self._source, self._output = source, output
        self._graph: Any = None
        self._form: tuple[str, str, int] | None = None
        self._written = 0  # samples

    def add(self, packet: Any) -> None:
        """Damaged sound becomes silence, as any gap does."""
        with suppress(av.InvalidDataError):
            for samples in packet.decode():
                # A broadcast may change between stereo and 5.1.
                if (form := (samples.format.name, samples.layout.name, samples.rate)) != self._form:
                    self._filter(None)
                    self._form, self._graph = form, self._resampler(samples)
                self._filter(samples)

    def finish(self) -> None:
        self._filter(None)
        self._output.mux(self.track.encode(None))

    def _resampler(self, like: Any) -> Any:
        """Pads and trims by the timestamps, so the sound stays in step."""
        graph, context = Graph(), self.track.codec_context
        first = self._written * like.rate // context.rate
        graph.link_nodes(
            graph.add_abuffer(
                sample_rate=like.rate,
                format=like.format,
                layout=like.layout,
                time_base=self._source.time_base,
            ),
            graph.add("aresample", f"{context.rate}:async=1:min_hard_comp=0.03:first_pts={first}"),
            graph.add("aformat", f"f={context.format.name}:cl={context.layout.name}"),
            graph.add("abuffersink"),
        ).configure()
        return graph

    def _filter(self, samples: Any) -> None:
        if self._graph is None:
            return
        self._graph.push(samples)
        with suppress(BlockingIOError, EOFError):
            while ready := self._graph.pull():
                ready.pts, ready.time_base = self._written, Fraction(1, ready.rate)
                self._written += ready.samples
                self._output.mux(self.track.encode(ready))


def _pcm_for(given: Any) -> str:
    if given.name.startswith(("pcm_s32", "pcm_f")):
        return "pcm_s32le" if given.name.startswith("pcm_s") else "pcm_f32le"
    return "pcm_s16le" if given.format.bits <= 16 else "pcm_s24le"


def _layout_for(given: Any, codec: str) -> str:
    """Tape formats only count their channels, but MP4 and MOV must name them."""
    if given.name.endswith("channels") and given.nb_channels <= 8:
        return av.AudioLayout(f"{given.nb_channels}c").name
    return given.name.replace("5.1(side)", "5.1") if codec == "aac" else given.name
