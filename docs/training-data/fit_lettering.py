"""Fits the weights that tell lettering from other rows of marks, and prints them for prints/lettering.py.

    PYTHONPATH=../.. python fit_lettering.py PHOTOS FONTS

PHOTOS is what gather.py made, and FONTS a folder of TrueType files; the shipped weights saw DejaVu.
Lines that are burnt into some photos are the positives, and all that is found in others the negatives.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression

from colorize_core.imaging.pictures import Pictures
from colorize_core.prints.captions import possible_lines, relief_of, tones_of
from tests.made_scans import STYLES, subtitled

SUBTITLED, PLAIN = 600, 3600
CAUTION = 2.0  # logits, for a line that is not where subtitles are; few pictures have one


def examples(paths: list[Path], fonts: list[Path]) -> Iterator[tuple[np.ndarray, bool]]:
    rng = np.random.default_rng(0)
    for number, index in enumerate(rng.permutation(len(paths))[: SUBTITLED + PLAIN]):
        picture, ink = Image.open(paths[index]).convert("L"), None
        # Both kinds come in every size, or the size would give them away.
        width = rng.choice([480, 640, 720, 960])
        grey = cv2.resize(np.asarray(picture), (width, width * 3 // 4))
        if number < SUBTITLED:
            low = 0.5, rng.uniform(0.86, 0.97)
            place = low if number % 3 else rng.uniform([0.3, 0.15], [0.7, 0.99])
            (grey,), ink = subtitled(grey[None], rng.choice(STYLES), rng, fonts, place)
        tones = tones_of(*Pictures(grey))
        for line in possible_lines(tones, relief_of(tones)):
            if ink is None or ink[line.rows, line.columns].any(0).mean() > 0.4:
                yield line.traits, ink is not None


def main(photos: Path, fonts: Path) -> None:
    found = examples(sorted(photos.glob("*/*")), sorted(fonts.glob("*.ttf")))
    traits, is_lettering = map(np.array, zip(*found, strict=True))
    mean, deviation = traits.mean(0), traits.std(0)
    fitted = LogisticRegression(C=0.3).fit((traits - mean) / deviation, is_lettering)
    weights = fitted.coef_[0] / deviation
    bias = fitted.intercept_[0] - weights @ mean - CAUTION
    weights[-2] += CAUTION
    print(f"_WEIGHTS = np.array({weights.round(2).tolist()})")
    print(f"_BIAS = {bias:.2f}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
