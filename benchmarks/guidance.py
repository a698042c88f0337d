"""Hints, references, seeds and robustness on a folder of colour photos."""

import argparse
import io
import warnings
from itertools import combinations

import numpy as np
from PIL import Image

import colorize_core as cc
from colorize_core.evaluation.metrics import grey_version

from .common import ab_distance, photos_in, report


def dabs(photo, count, rng):
    """As in Zhang et al. 2017: squares of the true mean colour, more often near the middle."""
    size = np.array(photo.shape[:2])
    side = max(2, round(np.sqrt(size.prod()) * 6 / 256))
    painted = np.zeros((*size, 4), np.uint8)
    for top, left in (rng.normal(0.5, 0.25, (count, 2)).clip(0, 1) * (size - side)).astype(int):
        square = slice(top, top + side), slice(left, left + side)
        painted[square] = np.append(photo[square].mean((0, 1)).round(), 255)
    return painted


def mirrored_crop(photo):
    """70% of each side."""
    top, left = (round(side * 0.15) for side in photo.shape[:2])
    return photo[top:-top, left:-left][:, ::-1]


def grainy(grey, rng):
    noisy = (grey + rng.normal(0, 8, grey.shape)).clip(0, 255).astype(np.uint8)
    Image.fromarray(noisy).save(file := io.BytesIO(), "JPEG", quality=50)
    return np.asarray(Image.open(file))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos")
    parser.add_argument(
        "--step", type=int, default=4, help="seeds and robustness use every STEP-th photo"
    )
    parser.add_argument("--every", type=int, default=1, help="use only every EVERY-th photo")
    parser.add_argument("--only-hints", action="store_true")
    args = parser.parse_args()
    model, truths = cc.load_colorizer(), photos_in(args.photos)[:: args.every]
    greys = [grey_version(photo) for photo in truths]
    predictions = [cc.rebalance(cc.predict_ab(grey, model)) for grey in greys]

    def guided(name, guide):
        results = [cc.merge_lab(greys[i], guide(p, i)) for i, p in enumerate(predictions)]
        report(name, truths, results)
        return results

    plain = guided("no guide", lambda p, i: p)
    for count in 10, 100:
        rng = np.random.default_rng(0)
        overlays = [dabs(photo, count, rng) for photo in truths]
        guided(f"{count} hints", lambda p, i, overlays=overlays: cc.apply_hints(p, overlays[i]))
    if args.only_hints:
        return
    warnings.simplefilter("ignore", cc.NoMatchWarning)
    guided("mirrored 70% crop", lambda p, i: cc.match_reference(p, mirrored_crop(truths[i]), model))
    half = len(truths) // 2
    guided("unrelated reference", lambda p, i: cc.match_reference(p, truths[i - half], model))

    truths, greys, plain = (each[:: args.step] for each in (truths, greys, plain))
    report("seed 0", truths, plain)
    seeded = [[cc.colorize(grey, model, seed=seed) for grey in greys] for seed in range(1, 5)]
    for seed, results in enumerate(seeded, 1):
        report(f"seed {seed}", truths, results)
    apart = [
        ab_distance(*pair) for two in combinations(seeded, 2) for pair in zip(*two, strict=True)
    ]
    print(f"a*b* distance between seeds: {np.mean(apart):.2f}")

    rng = np.random.default_rng(0)
    changes = {
        "half size": lambda grey: np.asarray(Image.fromarray(grey).reduce(2)),
        "grain and JPEG 50": lambda grey: grainy(grey, rng),
    }
    for name, change in changes.items():
        moved = [
            ab_distance(cc.colorize(change(g), model), p) for g, p in zip(greys, plain, strict=True)
        ]
        print(f"a*b* distance with {name}: {np.mean(moved):.2f}")


if __name__ == "__main__":
    main()
