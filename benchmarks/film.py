"""Flicker, colour, cuts and speed on clips. Colour clips are made grey first."""

import argparse
import time
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

import colorize_core as cc
from colorize_core.evaluation.metrics import grey_version, to_lab
from colorize_core.imaging.flow import warp
from colorize_core.imaging.pictures import Pictures
from colorize_core.stages.scene import frames_of

from .common import frames_in, report


def flicker(greys, versions, cuts):
    """Each version's mean a*b* change between neighbouring frames, once they are aligned.

    The flow is Farneback's, not the product's, so that the two do not share their mistakes.
    """
    changes = {name: [] for name in versions}
    for number, (before, now) in enumerate(pairwise(greys[..., 0]), 1):
        if number not in cuts:
            flow = cv2.calcOpticalFlowFarneback(now, before, None, 0.5, 4, 15, 3, 5, 1.2, 0)
            for name, frames in versions.items():
                earlier, later = (
                    cv2.cvtColor(np.float32(f) / 255, cv2.COLOR_RGB2Lab)
                    for f in frames[number - 1 : number + 1]
                )
                changes[name].append(
                    np.linalg.norm((warp(earlier, flow) - later)[..., 1:], axis=2).mean()
                )
    return {name: round(float(np.mean(values)), 2) for name, values in changes.items()}


def worn(greys):
    """With gate weave, dust, flicker and one splice flash."""
    rng, frames = np.random.default_rng(0), []
    for frame in greys[..., 0]:
        shift = np.column_stack([np.eye(2), rng.normal(0, 2, 2)])
        frame = cv2.warpAffine(frame, shift, frame.shape[::-1], borderMode=cv2.BORDER_REFLECT)
        for speck in rng.integers(0, frame.shape[::-1], (12, 2)).tolist():
            cv2.circle(frame, speck, int(rng.integers(1, 4)), int(rng.choice([0, 255])), -1)
        frames.append(cv2.convertScaleAbs(frame, alpha=rng.uniform(0.8, 1.2)))
    frames[len(frames) // 4][:] = 250
    return np.stack(frames)[..., None]


def cuts_in(greys, model):
    pairs = pairwise(frames_of(Pictures(greys), model, film=True))
    return [frame.number for before, frame in pairs if frame.shot != before.shot]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path)
    model = cc.load_colorizer()
    for path in parser.parse_args().clips:
        truth = frames_in(path)
        greys = np.stack([grey_version(frame) for frame in truth])[..., None]
        cuts = cuts_in(greys, model)
        print(f"\n{path.name}: cuts {cuts}; when worn {cuts_in(worn(greys), model)}")
        versions = {}
        for name, film in ("frame by frame", False), ("stabilised", True):
            start = time.perf_counter()
            versions[name] = cc.colorize(greys, model, film=film, detail="low")
            print(f"{name}: {len(greys) / (time.perf_counter() - start):.1f} frames a second")
        if to_lab(truth[0])[..., 1:].std() > 2:
            for name, frames in versions.items():
                report(name, truth[::5], frames[::5])
            versions["true colour"] = truth
            pairs = [
                i for i in range(0, len(truth) - 30, 5) if not any(i < c <= i + 30 for c in cuts)
            ]
            report("no reference", truth[pairs], versions["frame by frame"][pairs])
            matched = [
                cc.colorize(greys[i], model, reference=truth[i + 30], detail="low") for i in pairs
            ]
            report("frame + 30 as reference", truth[pairs], matched)
        print("flicker:", flicker(greys, versions, cuts))


if __name__ == "__main__":
    main()
