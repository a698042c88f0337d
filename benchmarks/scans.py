"""Scans against the same photos colorized alone, and what happens to ordinary photos.

python -m benchmarks.scans made|halftones|found|ordinary PHOTOS [COUNT]
python -m benchmarks.scans subtitles PHOTOS COUNT [FONTS]

COUNT photos are taken at even steps through the folder. FONTS is a folder of TrueType files.
"""

import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

import colorize_core as cc
from colorize_core.evaluation.metrics import grey_version, score_photo, to_lab
from colorize_core.imaging.pictures import Pictures
from colorize_core.pipeline import default_colorizer
from colorize_core.prints.captions import find_captions
from colorize_core.prints.halftones import screen_period
from colorize_core.prints.pages import find_prints
from colorize_core.stages.scans import EncodedScan
from tests.made_scans import PAPERS, STYLES, cut_out, halftone, page_of, subtitled
from tests.worn_scans import KINDS, overlaps

from .common import ab_distance, paths_in


def truth_of(path):
    return np.asarray(Image.open(path).convert("RGB"))


def grey_of(path):
    return np.atleast_3d(grey_version(truth_of(path)))[..., 0].copy()


def show(figures):
    for name, values in figures.items():
        shown = (
            f"mean {np.mean(values):.2f}  median {np.median(values):.2f}  most {max(values):.2f}"
        )
        print(f"{name:<32}{len(values):>4}  {shown}")


def made(paths):
    colorize, figures = partial(cc.colorize, detail="low"), defaultdict(list)
    rng = np.random.default_rng(0)
    for number in range(len(paths) // 4):
        greys = [grey_of(path) for path in paths[4 * number : 4 * number + 4]]
        alone = [colorize(grey) for grey in greys]
        for count, (grey, wanted) in enumerate(zip(greys, alone, strict=True), 4 * number):
            turns = count % 3 + 1
            turned = np.rot90(colorize(np.rot90(grey, turns)), -turns)
            figures["turned"].append(ab_distance(np.ascontiguousarray(turned), wanted))

        tilts, border = rng.uniform(-6, 6, 4) * (number % 2), 10 * (number % 4 > 1)
        page, matrices = page_of(greys, list(PAPERS.values())[number % 3], tilts, border)
        result, bare = colorize(page), np.ones(page.shape[:2], bool)
        for matrix, wanted in zip(matrices, alone, strict=True):
            figures["on a page"].append(ab_distance(cut_out(result, matrix, wanted.shape), wanted))
            bare &= cv2.warpAffine(np.ones(wanted.shape[:2]), matrix, page.shape[1::-1]) == 0
        change = (to_lab(result) - to_lab(page))[bare]
        figures["the page itself"].append(np.linalg.norm(change[:, 1:], axis=1).mean())
    show(figures)


def halftones(paths):
    model, figures, rng = default_colorizer(), defaultdict(list), np.random.default_rng(0)
    for grey in map(grey_of, paths):
        printed = halftone(grey, rng.integers(150, 251), rng.uniform(4, 6), rng.choice([45, 15]))
        own, seen = (cc.rebalance(cc.predict_ab(x, model, detail="low")) for x in (grey, printed))
        wanted = cc.merge_lab(grey, own)
        for name, picture, prediction in (
            ("a halftone", printed, seen),
            ("its colours, on the photo", grey, seen),
            ("the photo's, on its dots", printed, own),
        ):
            figures[name].append(ab_distance(cc.merge_lab(picture, prediction), wanted))
    show(figures)


def found(paths):
    greys, rng = [grey_of(path) for path in paths], np.random.default_rng(0)
    for make in KINDS:
        shares, spare = [], 0
        while len(shares) < len(greys):
            sheet = make([greys[(len(shares) + n) % len(greys)] for n in range(4)], rng)
            places = find_prints(*Pictures(sheet.pixels))
            shares += overlaps(places, sheet)
            spare += max(0, len(places) - len(sheet.pictures))
        missed, wrong, loose, exact = np.histogram(shares, [0, 0.01, 0.7, 0.96, 2])[0]
        print(f"{make.__name__:<14}{exact=:d} {loose=:d} {wrong=:d} {missed=:d} {spare=}")


def subtitles(paths, fonts=None):
    fonts, kept = sorted(Path(fonts).glob("*.ttf")) if fonts else [], defaultdict(list)
    rng = np.random.default_rng(1)
    for number, grey in enumerate(map(grey_of, paths)):
        width, style = rng.choice([480, 640, 960, 1440]), STYLES[number % len(STYLES)]
        (picture,), ink = subtitled(
            cv2.resize(grey, (width, width * 3 // 4))[None], style, rng, fonts
        )
        captions, planes = (
            find_captions(*Pictures(picture)),
            torch.tensor(picture / 255)[None, None],
        )
        share = captions.neutral(planes, ink.shape, 0)[0, 0][ink].mean() if captions else 0
        kept[style].append(share > 0.8)  # so that a chroma of 25 falls under 5
    for style, each in kept.items():
        print(f"{style:<10}{sum(each)} of {len(each)} stay neutral")


def ordinary(paths):
    model, seconds, changed, moved = default_colorizer(), np.zeros(2), 0, 0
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
            results = (cc.colorize(grey, one_photo=each) for each in (False, True))
            now, whole = (score_photo(truth_of(path), each).de00 for each in results)
            moved += now - whole
            places = [f"{p.area:.0%} at {p.angle:.0f} degrees" for p in frame.places]
            print(path, places, f"de00 {now - whole:+.2f}", flush=True)
        if captions:
            print(path, "has captions", flush=True)
    print(f"{changed} of {len(paths)} were split, turned or descreened.")
    print(f"That moves the mean de00 by {moved / len(paths):+.3f}.")
    print("CPU ms: {:.0f} to encode, {:.0f} to look.".format(*seconds / len(paths) * 1000))


if __name__ == "__main__":
    kind, folder, *rest = sys.argv[1:]
    every = paths_in(folder)
    chosen = np.linspace(0, len(every), int(rest[0]) if rest else len(every), endpoint=False)
    run = {each.__name__: each for each in (made, halftones, found, subtitles, ordinary)}[kind]
    run([every[int(n)] for n in chosen], *rest[1:])
