"""What the command and the nodes cost beside the Python call."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import colorize_core as cc
from tests.comfy_host import api_workflow, event, node_of, running_server

from .common import paths_in, race, sized

DEPENDENCIES = "import torch, timm, cv2, pyvips, av, safetensors, huggingface_hub"


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def commands(paths, model, folder):
    (scans := folder / "scans").mkdir()
    photos = [sized(path, 1) for path in islice(cycle(paths), 100)]
    for number, photo in enumerate(photos):
        Image.fromarray(photo).save(scans / f"{number}.jpg", quality=90)
    command = partial(python, "-m", "colorize_core", "--overwrite", "--device", "cpu")
    jobs = {
        "import torch": partial(python, "-c", "import torch"),
        "colorize --help": partial(command, "--help"),
        "importing the dependencies": partial(python, "-c", DEPENDENCIES),
        "one photo from a cold start": partial(command, scans / "0.jpg", "-o", folder / "0.jpg"),
        "100 photos, the command": partial(command, scans),
        "100 photos, Python calls": lambda: [cc.colorize(photo, model).shape for photo in photos],
    }
    for name, seconds in race(jobs, 2).items():
        print(f"{name:<30} {seconds:6.3f} s", flush=True)


def nodes(path, model, folder):
    """Each run loads a new file, so that the host caches nothing. A run without our nodes is taken off."""
    start, photo, numbers = time.perf_counter(), sized(path, 1), count()
    with running_server(folder) as server:
        pack = re.search(r"([\d.]+) seconds: .*colorize", server.log())
        print(
            f"the host's start-up {time.perf_counter() - start:.1f} s, of which the pack {pack[1]} s"
        )

        def seconds(color):
            graph, number = api_workflow("colorize"), next(numbers)
            Image.fromarray(photo).save(folder / "input" / f"{number}.png", compress_level=1)
            graph[load := node_of(graph, "LoadImage")]["inputs"]["image"] = f"{number}.png"
            shown = node_of(graph, "ColorizeMergeLAB") if color else load
            graph = {
                k: n for k, n in graph.items() if n["class_type"].startswith(("Colorize", "Load"))
            }
            graph["size"] = {"class_type": "GetImageSize", "inputs": {"image": [shown, 0]}}
            graph["show"] = {"class_type": "PreviewAny", "inputs": {"source": ["size", 0]}}
            prompt = server.queue(graph)
            time.sleep(0.7)  # asking would take the server's time
            entry = server.wait(prompt)
            began, ended = (
                event(entry, f"execution_{name}")["timestamp"] for name in ("start", "success")
            )
            return (ended - began) / 1000

        loading, whole = (
            np.median([seconds(color) for _ in range(13)][2:]) for color in (False, True)
        )
    pixels = torch.from_numpy(photo / np.float32(255))[None]
    direct = race({"": partial(cc.colorize, pixels, model)}, 11)[""]
    print(f"1 MP through the nodes {whole - loading:.3f} s, from Python {direct:.3f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder; each is scaled to 1 MP")
    paths, model = paths_in(parser.parse_args().photos), cc.load_colorizer(device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        nodes(paths[0], model, Path(folder))
        commands(paths, model, Path(folder))


if __name__ == "__main__":
    main()
