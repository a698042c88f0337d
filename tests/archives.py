"""Builds the folders, pictures and videos that archives hold."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

import colorize_core as cc


def put(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def contents(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def statuses(outcomes):
    return {outcome.source.name: outcome.status for outcome in outcomes}


def run_one(source, output, model, status="colorized", **options):
    (outcome,) = cc.colorize_files(source, output, model, **options)
    assert outcome.status == status, outcome.message
    return outcome


def beeps(seconds, channels, at=0.4):
    """(samples, channels) int16 at 48 kHz: silence, then from `at` on a note of its own in each."""
    time = np.arange(round(48000 * seconds))[:, None] / 48000
    notes = np.array([400, 600, 800, 100, 1000, 1200][:channels])
    return (9000 * np.sin(2 * np.pi * notes * time) * (time >= at)).astype(np.int16)


def write_tape(
    path,
    frames,
    codec="libx264",
    pixels="yuv420p",
    sound=None,
    layout="mono",
    prepare=None,
    **options,
):
    """`frames` is BHWC at 25 a second. `prepare(file, track)` may return more packets, or a filter."""
    with av.open(str(path), "w", options.pop("format", None)) as file:
        track = file.add_stream(
            codec, 25, {"crf": "8"} | options if codec == "libx264" else options
        )
        context = track.codec_context
        context.height, context.width, context.pix_fmt = *frames.shape[1:3], pixels
        context.bit_rate = 0 if codec == "libx264" else 2_000_000
        audio = sound and file.add_stream(sound, 48000, layout=layout)
        extra = prepare and prepare(file, track)
        wave = audio and beeps(len(frames) / 25, audio.codec_context.layout.nb_channels)
        for number, picture in enumerate(frames):
            rgb = np.ascontiguousarray(np.broadcast_to(picture, (*picture.shape[:2], 3)))
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format=pixels)
            frame.pts, frame.time_base = number, Fraction(1, 25)
            frame.color_primaries, frame.color_trc = context.color_primaries, context.color_trc
            file.mux(track.encode(extra(frame) if callable(extra) else frame))
            if audio:
                part = wave[1920 * number : 1920 * (number + 1)].reshape(1, -1)
                samples = av.AudioFrame.from_ndarray(part, "s16", layout)
                samples.sample_rate, samples.pts = 48000, 1920 * number
                samples.time_base = Fraction(1, 48000)
                file.mux(audio.encode(samples))
        for stream in filter(None, (track, audio)):
            file.mux(stream.encode(None))
        file.mux(extra if isinstance(extra, list) else [])
    return path


def read_sound(path):
    """(channels, samples) in -1..1 at 48 kHz, and the time of the first."""
    with av.open(str(path)) as file:
        frames = list(file.decode(audio=0))
    resampler = av.AudioResampler("fltp")
    planes = [made.to_ndarray() for frame in frames for made in resampler.resample(frame)]
    return np.concatenate(planes, 1), frames[0].time


def onset(path):
    """When the notes start, in seconds."""
    samples, start = read_sound(path)
    return start + np.argmax(np.abs(samples[0]) > 0.1) / 48000
