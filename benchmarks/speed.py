"""Times the colorizer beside DDColor-T in one process. Needs: pip install spandrel_extra_arches

DDColor has random weights here, which take the same time as trained ones.
"""

import argparse
from functools import partial
from unittest.mock import patch

import cv2
import numpy as np
import torch
from skimage import data
from spandrel_extra_arches.architectures.DDColor import DDColor

import colorize_core as cc
from colorize_core.imaging.rebalancing import region_means
from colorize_core.imaging.regions import find_regions
from tests.literal_rebalance import averaged, literal_regions

from .common import race, sized


def ddcolor_at(side):
    network = DDColor(
        encoder_name="convnext-t",
        input_size=(side, side),
        num_output_channels=2,
        last_norm="Spectral",
        num_queries=100,
        num_scales=3,
        dec_layers=9,
    ).eval()

    @torch.no_grad()
    def colorize(rgb):
        scaled = rgb.astype(np.float32) / 255
        lightness = cv2.cvtColor(scaled, cv2.COLOR_RGB2Lab)[..., :1]
        small = cv2.cvtColor(cv2.resize(scaled, (side, side)), cv2.COLOR_RGB2Lab) * np.float32(
            [1, 0, 0]
        )
        ab = network(
            torch.from_numpy(cv2.cvtColor(small, cv2.COLOR_Lab2RGB)).permute(2, 0, 1)[None]
        )
        ab = torch.nn.functional.interpolate(ab, rgb.shape[:2])[0].permute(1, 2, 0).numpy()
        return (
            (cv2.cvtColor(np.dstack([lightness, ab]), cv2.COLOR_Lab2RGB) * 255)
            .round()
            .astype(np.uint8)
        )

    return colorize


def against_ddcolor(photo_path, group_path, model, rounds):
    paper = cc.load_colorizer("densenet", "cpu")
    # What a CPU without bfloat16 instructions does.
    without_bfloat16 = patch("torch.cpu._is_avx512_bf16_supported", lambda: False)
    with without_bfloat16:
        plain = cc.load_colorizer(device="cpu")
    in_float32 = without_bfloat16(cc.colorize)
    peers = {side: ddcolor_at(side) for side in (512, 256)}
    for megapixels in 1, 24:
        photo, group = (sized(path, megapixels) for path in (photo_path, group_path))
        jobs = {f"DDColor-T, {side} px": partial(peer, photo) for side, peer in peers.items()}
        jobs |= {
            "default": partial(cc.colorize, photo, model),
            "default, a group": partial(cc.colorize, group, model),
            "low detail, a group": partial(cc.colorize, group, model, detail="low"),
            "float32": partial(in_float32, photo, plain),
            "float32, a group": partial(in_float32, group, plain),
            "densenet": partial(cc.colorize, photo, paper),
        }
        times = race(jobs, rounds)
        for name, seconds in times.items():
            ratios = (times[f"DDColor-T, {side} px"] / seconds for side in peers)
            print(
                f"{megapixels:>2} MP  {name:<22} {seconds:6.3f} s", *(f"{r:5.1f}x" for r in ratios)
            )


def parts(path, model, rounds):
    photo = sized(path, 1)
    scene = cc.scene_category(photo, model)
    first = cc.rebalance(cc.predict_ab(photo, model))
    dab = np.zeros((*photo.shape[:2], 4), np.uint8)
    dab[400:420, 400:420] = 40, 140, 60, 255
    pixels = cv2.cvtColor(cv2.resize(photo, (224, 224)).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    lightness, ab = pixels[..., 0].copy(), pixels[..., 1:]
    jobs = {
        "the encoder at 224 px": partial(model.encoder, torch.rand(1, 1, 224, 224)),
        "all after the encoder": lambda: cc.merge_lab(
            photo, cc.rebalance(cc.predict_ab(photo, model, scene))
        ),
        "with a hint, from the start": partial(cc.colorize, photo, model, hints=dab),
        "after changing the hint": lambda: cc.merge_lab(photo, cc.apply_hints(first, dab)),
        "with a reference": partial(cc.colorize, photo, model, reference=data.coffee()),
        "regions at 224 px": lambda: region_means(
            torch.from_numpy(ab).movedim(2, 0), find_regions(lightness, 8, 16)
        ),
        "the same by scikit-learn": lambda: averaged(ab, literal_regions(lightness, 8, 16)),
    }
    for name, seconds in race(jobs, 3 * rounds).items():
        print(f" 1 MP  {name:<28} {seconds:6.3f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", help="an ordinary photo")
    parser.add_argument("group", help="a photo of many people, who get close-ups")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    model = cc.load_colorizer(device="cpu")
    against_ddcolor(args.photo, args.group, model, args.rounds)
    parts(args.photo, model, args.rounds)


if __name__ == "__main__":
    main()
