"""What the command and the nodes cost beside the Python call, and film beside an earlier release.

All with dinov2, the quick model, beside which the rest weighs most.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import count
from pathlib import Path

import av
import cv2
import numpy as np
import torch
from PIL import Image

import colorize_core as cc
from tests.comfy_host import api_workflow, event, node_of, running_server

from .common import frames_in, race, row, seconds_for, sized, table

DEPENDENCIES = "import torch, timm, cv2, pyvips, av, safetensors, huggingface_hub"
MODEL = "dinov2"


def python(*arguments, checkout=None):
    subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, capture_output=True, cwd=checkout
    )


command = partial(python, "-m", "colorize_core", "--overwrite", "--device", "cpu", "--model", MODEL)


def compare(name, seconds, other_name, other):
    row(name, seconds, other_name, other, seconds / other)


def commands(path, model, folder, photos):
    (scans := folder / "scans").mkdir()
    photo = sized(path, 1)
    shifted = [np.roll(photo, number, 1) for number in range(photos)]
    for number, each in enumerate(shifted):
        Image.fromarray(each).save(scans / f"{number}.jpg", quality=90)
    jobs = {
        "torch": partial(python, "-c", "import torch"),
        "help": partial(command, "--help"),
        "imports": partial(python, "-c", DEPENDENCIES),
        "one": partial(command, scans / "0.jpg", "-o", folder / "0.jpg"),
    }
    cold = race(jobs, 1)
    compare(
        f"{photos} JPEGs through the command, less start-up",
        (seconds_for(partial(command, scans)) - cold["one"]) * photos / (photos - 1),
        f"{photos} Python calls",
        seconds_for(lambda: [cc.colorize(each, model).shape for each in shifted]),
    )
    compare(
        "One photo from a cold start", cold["one"], "Importing the dependencies", cold["imports"]
    )
    compare("`colorize --help`", cold["help"], "`import torch`", cold["torch"])


def film(path, release, folder, length):
    """The clip is enlarged to 1080p and given grain, without which it would be too easy to encode."""
    frames = [cv2.resize(frame[..., 1], (1920, 1080)) for frame in frames_in(path)[:length]]
    grains = np.random.default_rng(0).normal(0, 2, (7, 1080, 1920)).astype(np.float32)
    with av.open(str(clip := folder / "film.mp4"), "w") as file:
        track = file.add_stream("libx264", 25, {"crf": "20", "preset": "veryfast"})
        track.codec_context.width, track.codec_context.height = 1920, 1080
        for number, frame in enumerate(frames):
            grainy = cv2.convertScaleAbs(frame + grains[number % len(grains)])
            file.mux(track.encode(av.VideoFrame.from_ndarray(grainy, "gray")))
        file.mux(track.encode(None))

    def seconds_a_frame(checkout):
        run = partial(command, clip, "-o", folder / f"{bool(checkout)}.mp4", checkout=checkout)
        start_up = seconds_for(partial(run, "--frames", "0:1"))
        return (seconds_for(run) - start_up) / (len(frames) - 1)

    name = "A frame of 1080p film through the command, less start-up"
    compare(name, seconds_a_frame(None), "Release 0.1.0", seconds_a_frame(release))


def nodes(path, model, folder):
    """Each run loads a new file, so that the host caches nothing. A run without our nodes is taken off."""
    start, photo, numbers = time.perf_counter(), sized(path, 1), count()
    with running_server(folder) as server:
        pack = re.search(r"([\d.]+) seconds: .*colorize", server.log())
        compare(
            "Loading the pack", float(pack[1]), "The host's start-up", time.perf_counter() - start
        )

        def seconds(color):
            graph, number = api_workflow("colorize"), next(numbers)
            Image.fromarray(photo).save(folder / "input" / f"{number}.png", compress_level=1)
            graph[load := node_of(graph, "LoadImage")]["inputs"]["image"] = f"{number}.png"
            graph[node_of(graph, "ColorizeLoadColorizer")]["inputs"]["model"] = MODEL
            shown = node_of(graph, "ColorizeMergeLAB") if color else load
            # The loader stays in both, or the host would drop the model between runs.
            kept = ("Load", "Colorize" if color else "ColorizeLoad")
            del graph[node_of(graph, "ColorizeCompare")]
            graph = {k: n for k, n in graph.items() if n["class_type"].startswith(kept)}
            graph["size"] = {"class_type": "GetImageSize", "inputs": {"image": [shown, 0]}}
            graph["show"] = {"class_type": "PreviewAny", "inputs": {"source": ["size", 0]}}
            prompt = server.queue(graph)
            time.sleep(0.6 if color else 0.2)  # asking would take the server's time
            entry = server.wait(prompt)
            began, ended = (
                event(entry, f"execution_{name}")["timestamp"] for name in ("start", "success")
            )
            return (ended - began) / 1000

        def direct():
            """Once, as the nodes run. In a tight loop it would find the caches warm."""
            pixels = torch.from_numpy(photo / np.float32(255))[None]
            return seconds_for(partial(cc.colorize, pixels, model))

        rounds = [(seconds(False), seconds(True), direct()) for _ in range(21)]
        loading, whole, called = np.median(rounds[2:], 0)
    compare(
        "The nodes in a real server, less loading and saving",
        whole - loading,
        "The Python call",
        called,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", help="a photo without people; it is scaled to 1 MP")
    parser.add_argument("clip", help="a film")
    parser.add_argument("release", type=Path, help="a checkout of 0.1.0")
    parser.add_argument("--photos", type=int, default=100)
    parser.add_argument("--frames", type=int, default=120)
    args, model = parser.parse_args(), cc.load_colorizer(MODEL, "cpu")
    table("", "Seconds", "Compared with", "Seconds", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        nodes(args.photo, model, Path(folder))
        commands(args.photo, model, Path(folder), args.photos)
        film(args.clip, args.release, Path(folder), args.frames)


if __name__ == "__main__":
    main()
