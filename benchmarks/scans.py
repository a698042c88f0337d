"""Scans against the same photos colorized alone, and what happens to ordinary photos.

python -m benchmarks.scans made PHOTOS [COUNT]
python -m benchmarks.scans ordinary PHOTOS [COUNT]

COUNT photos are taken at even steps through the folder.
"""

import sys
import time
from collections import defaultdict
from functools import partial

import cv2
import numpy as np
from PIL import Image

import colorize_core as cc
from colorize_core.evaluation.metrics import grey_version, to_lab
from colorize_core.imaging.pictures import Pictures
from colorize_core.prints.captions import find_captions
from colorize_core.prints.halftones import screen_period
from colorize_core.prints.pages import find_prints
from colorize_core.stages.scans import EncodedScan
from tests.made_scans import PAPERS, cut_out, halftone, page_of

from .common import ab_distance, paths_in

_EYE = 128  # pixels across at which a halftone's dots have merged


def grey_of(path):
    return np.atleast_3d(grey_version(np.asarray(Image.open(path).convert("RGB"))))[..., 0].copy()


def made(paths, model):
    colorize, figures = partial(cc.colorize, colorizer=model, detail="low"), defaultdict(list)
    rng = np.random.default_rng(0)
    for number in range(len(paths) // 4):
        greys = [grey_of(path) for path in paths[4 * number : 4 * number + 4]]
        alone = [colorize(grey) for grey in greys]
        for count, (grey, wanted) in enumerate(zip(greys, alone, strict=True), 4 * number):
            turns = count % 3 + 1
            turned = np.rot90(colorize(np.rot90(grey, turns)), -turns)
            figures["turned"].append(ab_distance(np.ascontiguousarray(turned), wanted))
            if count % 2:
                dots = rng.integers(150, 251)
                result = colorize(halftone(grey, dots, rng.uniform(4, 6), rng.choice([45, 15])))
                size = _EYE, round(_EYE * grey.shape[0] / grey.shape[1])
                small = cv2.resize(wanted, size, interpolation=cv2.INTER_AREA)
                figures["halftone, dots merged"].append(ab_distance(result, small))
                figures["halftone, at the photo's size"].append(ab_distance(result, wanted))

        tilts, border = rng.uniform(-6, 6, 4) * (number % 2), 10 * (number % 4 > 1)
        page, matrices = page_of(greys, list(PAPERS.values())[number % 3], tilts, border)
        result, bare = colorize(page), np.ones(page.shape[:2], bool)
        for matrix, wanted in zip(matrices, alone, strict=True):
            figures["on a page"].append(ab_distance(cut_out(result, matrix, wanted.shape), wanted))
            bare &= cv2.warpAffine(np.ones(wanted.shape[:2]), matrix, page.shape[1::-1]) == 0
        change = (to_lab(result) - to_lab(page))[bare]
        figures["the page itself"].append(np.linalg.norm(change[:, 1:], axis=1).mean())
    for name, values in figures.items():
        shown = (
            f"mean {np.mean(values):.2f}  median {np.median(values):.2f}  most {max(values):.2f}"
        )
        print(f"{name:<32}{len(values):>4}  {shown}")


def ordinary(paths, model):
    seconds, changed = np.zeros(2), 0
    for path in paths:
        grey = grey_of(path)
        start = time.process_time()
        (frame,) = cc.scene_category(grey, model).frames
        (photo,) = Pictures(grey)
        photo.lightness(model.input_size(photo.size))  # every photo needs this anyway
        middle = time.process_time()
        _, _, captions = find_prints(photo), screen_period(photo), find_captions(photo)
        seconds += middle - start, time.process_time() - middle
        if isinstance(frame, EncodedScan):
            changed += 1
            print(
                path, [f"{p.area:.0%} at {p.angle:.0f} degrees" for p in frame.places], flush=True
            )
        if captions:
            print(path, "has captions", flush=True)
    print(f"{changed} of {len(paths)} were split, turned or descreened.")
    print("CPU ms: {:.0f} to encode, {:.0f} to look.".format(*seconds / len(paths) * 1000))


if __name__ == "__main__":
    kind, folder, *count = sys.argv[1:]
    every = paths_in(folder)
    chosen = np.linspace(0, len(every), int(count[0]) if count else len(every), endpoint=False)
    run = {"made": made, "ordinary": ordinary}[kind]
    run([every[int(n)] for n in chosen], cc.load_colorizer("dinov2"))
