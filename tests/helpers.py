"""Measuring pictures with scikit-image, and making small inputs."""

from fractions import Fraction

import av
import numpy as np
import torch
from PIL import Image
from skimage import color, data, util

from colorize_core.evaluation.metrics import grey_version
from colorize_core.imaging.pictures import Photo
from colorize_core.prediction import ColorFrame, Prediction
from colorize_core.settings import RebalanceSettings


def lab(picture):
    picture = util.img_as_float64(np.asarray(picture))
    return color.rgb2lab(color.gray2rgb(picture) if picture.ndim == 2 else picture[..., :3])


def ab(picture):
    return lab(picture)[..., 1:]


def distance(first, second):
    """The mean a*b* distance between two pictures."""
    return np.linalg.norm(ab(first) - ab(second), axis=-1).mean()


def chroma(picture):
    return np.linalg.norm(ab(picture), axis=-1).mean()


def match(result, truth):
    """The correlation of the a*b* that lightness does not explain. Any tint or toning gives about 0."""
    levels = (lab(truth)[..., 0] // 4).astype(int).ravel()
    planes = np.dstack([ab(result), ab(truth)]).reshape(-1, 4).T
    sizes = np.bincount(levels).clip(1)
    x, y = np.split(np.stack([p - (np.bincount(levels, p) / sizes)[levels] for p in planes]), 2)
    return (x * y).sum() / (np.linalg.norm(x) * np.linalg.norm(y) + 1e-6)


def toned(grey, a=8, b=22):
    """A sepia print of a grey picture."""
    lightness = lab(grey)[..., 0]
    tone = np.sin(lightness / 100 * np.pi) ** 2
    return color.lab2rgb(np.dstack([lightness, a * tone, b * tone]))


def results_of(server, graph):
    """Run a workflow. Returns the pictures, and some frames of the films, that it saved."""
    entry = server.run(graph)
    savers = [key for key, node in graph.items() if "Save" in node["class_type"]]
    paths = [server.files(entry, key)[0] for key in savers]
    paths = paths or [p for p in (server.base / "output" / "colorized").iterdir() if p.is_file()]
    assert paths
    return [
        read_clip(path)[0][::8] if path.suffix == ".mp4" else Image.open(path) for path in paths
    ]


def made_prediction(color, lightness, size=None):
    """A prediction of given HW2 a*b* and HW L*."""
    planes = (
        torch.from_numpy(np.dstack([lightness, color])).float().permute(2, 0, 1)[None].contiguous()
    )
    photo = Photo(torch.zeros(1, 1, 1).expand(*(size or lightness.shape), 1))
    frame = ColorFrame(photo=photo, number=0, lightness=planes[:, :1], ab=planes[:, 1:])
    return Prediction((frame,), RebalanceSettings(8, 16, 1.0, 1.0, 1.0))


def overlay(size, *dabs):
    """RGBA with a square dab for each (row, column, half side, rgb)."""
    painted = np.zeros((*size, 4), np.uint8)
    for row, column, half, rgb in dabs:
        painted[row - half : row + half, column - half : column + half] = [*rgb, 255]
    return painted


def film(lengths=(14, 12), step=3, seed=0):
    """BHW1: a grainy pan over the astronaut, then a cut to one over a cup of coffee."""
    rng = np.random.default_rng(seed)
    shots = [
        grey_version(data.astronaut())[::2, ::2][:144],
        grey_version(data.coffee())[::2, ::2][20:164],
    ]
    frames = [
        shot[:, i * step : i * step + 192]
        for shot, n in zip(shots, lengths, strict=False)
        for i in range(n)
    ]
    noisy = np.stack(frames) * rng.uniform(0.9, 1.1, (len(frames), 1, 1)) + rng.normal(
        0, 4, np.shape(frames)
    )
    return noisy.clip(0, 255).astype(np.uint8)[..., None]


def write_clip(
    path, frames, times=None, sound=None, codec="libx264", pixels="yuv444p", prepare=None
):
    """`frames` is BHW1; `times` are in milliseconds; `sound` names a codec."""
    times = times or [40 * i for i in range(len(frames))]
    with av.open(str(path), "w") as file:
        track = file.add_stream(codec, 25, {"crf": "8"} if codec == "libx264" else {})
        context = track.codec_context
        context.height, context.width, context.pix_fmt = *frames.shape[1:3], pixels
        context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(track)
        audio = sound and file.add_stream(sound, 48000, layout="mono")
        for pixels_of_frame, time in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels_of_frame.repeat(3, 2), "rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            for packet in track.encode(frame):
                file.mux(packet)
        file.mux(track.encode(None))
        if audio:
            tone = (np.sin(np.arange(48 * (times[-1] + 40)) / 12) * 9000).astype(np.int16)
            for start in range(0, len(tone), 960):
                samples = av.AudioFrame.from_ndarray(tone[None, start : start + 960], "s16", "mono")
                samples.sample_rate, samples.pts = 48000, start
                file.mux(audio.encode(samples))
            file.mux(audio.encode(None))


def read_clip(path):
    """BHWC RGB, and each frame's time in milliseconds."""
    with av.open(str(path)) as file:
        frames = list(file.decode(video=0))
    return np.stack([f.to_ndarray(format="rgb24") for f in frames]), [
        round(f.time * 1000) for f in frames
    ]
