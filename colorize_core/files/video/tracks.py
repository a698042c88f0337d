"""Carries all of a video but its picture to the result: sound, subtitles, fonts and chapters."""

from fractions import Fraction
from math import inf
from typing import Any

from .container import lasting_tags, picture_tracks
from .sound import SoundEncoder, can_copy_sound
from .subtitles import SubtitleEncoder, can_copy_subtitles, is_text
from .timeline import packets

# How far, in seconds, a packet may be stored after others that are played later.
_INTERLEAVE = 5


class _Copier:
    def __init__(self, source: Any, output: Any) -> None:
        self.track, self._output = output.add_stream_from_template(source), output
        self._last = -inf

    def add(self, packet: Any) -> None:
        # At a join, a packet may overlap the one before. Only subtitles may start together.
        if packet.pts > self._last or (packet.pts == self._last and self.track.type == "subtitle"):
            self._last, packet.stream = packet.pts, self.track
            self._output.mux(packet)

    def finish(self) -> None:
        """It holds nothing back."""


class OtherTracks:
    """Each track is copied if the container holds it, else converted, else named in `notes`."""

    def __init__(self, original: Any, output: Any, start: Fraction, trimmed: bool) -> None:
        """`start` is the moment, in seconds, that becomes 0."""
        self.notes: set[str] = set()
        self._output, self._start, self._trimmed = output, start, trimmed
        self._carriers: dict[int, Any] = {}
        for track in [*original.streams.audio, *original.streams.subtitles]:
            if carrier := self._carrier(track):
                self._carriers[track.index] = carrier
                carrier.track.metadata.update(lasting_tags(track.metadata))
                carrier.track.disposition = track.disposition
        if output.format.name == "matroska":
            for font in original.streams.attachments:
                output.add_stream_from_template(font)
        if len(picture_tracks(original)) > 1:
            self.notes.add("Only the first picture track is in the result.")
        self._chapters = original.chapters()
        self._packets = packets(original, [original.streams[index] for index in self._carriers])
        self._next: Any = None

    def _carrier(self, track: Any) -> Any:
        container, context = self._output.format.name, track.codec_context
        if context is None or (
            track.type == "audio" and not (context.sample_rate and context.format)
        ):
            self.notes.add(
                f"Track {track.index} ({track.type}) cannot be decoded, and is left out."
            )
        elif track.type == "audio":
            return (_Copier if can_copy_sound(track, container) else SoundEncoder)(
                track, self._output
            )
        elif can_copy_subtitles(track, container):
            return _Copier(track, self._output)
        elif is_text(track):
            return SubtitleEncoder(track, self._output)
        else:
            self.notes.add(f"Track {track.index} ({context.name}) does not fit this container.")
        return None

    def add_chapters(self, end: Fraction | float) -> None:
        """Those before `end`, on the result's clock. Call it before the first packet."""
        kept = []
        for chapter in self._chapters:
            base = chapter["time_base"]
            shift, last = round(self._start / base), min(chapter["end"], end / base)
            if last > max(shift, chapter["start"]):
                times = {"start": max(0, chapter["start"] - shift), "end": round(last) - shift}
                kept.append(chapter | times)
        self._output.set_chapters(kept)

    def copy_until(self, seconds: Fraction | float, look_ahead: float = 0) -> None:
        while (packet := self._next or next(self._packets, None)) is not None:
            self._next = None
            if packet.pts is None or not packet.size:
                continue
            if (time := packet.pts * packet.time_base) < seconds:
                self._add(packet)
            elif time >= seconds + look_ahead:
                self._next = packet
                return

    def finish(self, end: Fraction | float) -> None:
        self.copy_until(end, _INTERLEAVE)
        for carrier in self._carriers.values():
            carrier.finish()

    def _add(self, packet: Any) -> None:
        carrier = self._carriers[packet.stream.index]
        pts, duration = packet.pts - round(self._start / packet.time_base), packet.duration or 0
        if self._trimmed and pts < 0:
            if pts + duration <= 0 or (
                isinstance(carrier, _Copier) and packet.stream.type == "audio"
            ):
                return
            if packet.stream.type == "subtitle":  # it is showing as the range starts
                pts, packet.duration = 0, pts + duration
        packet.pts = packet.dts = pts
        carrier.add(packet)
