"""Whether one point or dab colours a whole garment and nothing else, on a folder of old photos.

garments.json has each garment's point, and model-labelled places on and beside it, in fractions.
fresh_garments.json has more, from photos on which no constant was chosen.
"""

import argparse
import json
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.color import deltaE_ciede2000

import colorize_core as cc
from colorize_core.evaluation.metrics import to_lab

COLOR, RGB = "#2e6b34", (46, 107, 52)
HALF_BOX = 0.008  # of the longer side
COLORED, UNMOVED = 10, 3  # a*b* units


def boxes(picture, places):
    """The mean L*a*b* round each place."""
    height, width = picture.shape[:2]
    half = max(2, round(HALF_BOX * max(height, width)))
    centres = ((int(y * height), int(x * width)) for x, y in places)
    parts = (picture[y - half : y + half, x - half : x + half] for y, x in centres)
    return np.array([to_lab(part).mean((0, 1)) for part in parts])


def dab(shape, x, y):
    painted, half = np.zeros((*shape[:2], 4), np.uint8), max(2, max(shape) // 150)
    row, column = int(y * shape[0]), int(x * shape[1])
    painted[row - half : row + half, column - half : column + half] = [*RGB, 255]
    return painted


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--fresh", action="store_true", help="use fresh_garments.json")
    args, model = parser.parse_args(), cc.load_colorizer()
    listed = Path(__file__).with_name("fresh_garments.json" if args.fresh else "garments.json")
    garments = json.loads(listed.read_text())
    whole, alone, means = ({"point": [], "dab": []} for _ in range(3))
    for name, group in groupby(garments, lambda garment: garment["photo"]):
        photo = np.asarray(Image.open(args.photos / name).convert("RGB"))
        predicted = cc.rebalance(cc.predict_ab(photo, model))
        plain = cc.merge_lab(photo, predicted)
        for garment in group:
            x, y = garment["point"]
            edits = {"points": [{"x": x, "y": y, "color": COLOR, "lightness": True}]}
            for kind, guided in (
                ("point", cc.apply_edits(predicted, edits)),
                ("dab", cc.apply_hints(predicted, dab(photo.shape, x, y))),
            ):
                result = cc.merge_lab(photo, guided)
                inside, outside = (
                    np.linalg.norm((boxes(result, at) - boxes(plain, at))[:, 1:], axis=1)
                    for at in (garment["inside"], garment["outside"])
                )
                whole[kind].append(inside.min() > COLORED)
                alone[kind].append(outside.max() <= UNMOVED)
                moved = np.abs(result.astype(int) - plain).max(2) > 20
                means[kind].append(to_lab(result[moved][None, ::7])[0].mean(0))
                print(f"{name} {garment['name']}, {kind}: {inside.min():.0f} {outside.max():.1f}")
    for kind in whole:
        both = np.logical_and(whole[kind], alone[kind])
        counts = f"whole {sum(whole[kind])}, alone {sum(alone[kind])}, both {both.sum()}"
        print(f"{kind}: of {len(garments)}, {counts}")
    found = np.array(means["point"])
    apart = deltaE_ciede2000(*np.broadcast_arrays(found[:, None], found[None]))
    apart = apart[np.triu_indices(len(found), 1)]
    print(
        f"de00 between garments, with lightness: median {np.median(apart):.1f}, most {apart.max():.1f}"
    )


if __name__ == "__main__":
    main()
