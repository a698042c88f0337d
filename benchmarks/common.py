"""What the benchmarks share. Run each from the repository's root: python -m benchmarks.NAME."""

import time
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image

from colorize_core.evaluation.metrics import score_photo, summarise, to_lab


def paths_in(folder):
    return sorted(
        p for p in Path(folder).rglob("*") if p.suffix.lower() in (".jpg", ".jpeg", ".png")
    )


def photos_in(folder):
    return [np.asarray(Image.open(path).convert("RGB")) for path in paths_in(folder)]


def frames_in(path):
    with av.open(str(path)) as file:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)])


def sized(path, megapixels):
    photo = Image.open(path).convert("RGB")
    scale = (megapixels * 1e6 / (photo.width * photo.height)) ** 0.5
    return np.asarray(photo.resize((round(photo.width * scale), round(photo.height * scale))))


def report(name, truths, results):
    figures = summarise([score_photo(*pair) for pair in zip(truths, results, strict=True)])
    shown = ("photos", "psnr", "de00", "colour", "spread", "match", "fine", "palette", "cast")
    print(f"{name:<28}", "  ".join(f"{key} {figures[key]:.4g}" for key in shown), flush=True)


def ab_distance(first, second):
    """The mean a*b* distance, at the smaller picture's size."""
    size = min(first.shape[1::-1], second.shape[1::-1])
    first, second = (
        to_lab(cv2.resize(p, size, interpolation=cv2.INTER_AREA)) for p in (first, second)
    )
    return float(np.linalg.norm((first - second)[..., 1:], axis=2).mean())


def table(*headings):
    """Starts a Markdown table, to paste into the docs."""
    print()
    row(*headings)
    print("|---" * len(headings) + "|")


def row(*cells):
    print(
        "|",
        " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def seconds_for(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def race(jobs, rounds):
    """Each job's median seconds, with the jobs interleaved so that they share the machine's moods.

    With three rounds or more, a slow first call does not count.
    """
    times = [[seconds_for(job) for job in jobs.values()] for _ in range(rounds)]
    return dict(zip(jobs, np.median(times, 0).tolist(), strict=True))
