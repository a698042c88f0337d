"""Times the colorizer beside DDColor-T in one process. Needs: pip install spandrel_extra_arches

DDColor has random weights here, which take the same time as trained ones.
"""

import argparse
from functools import partial

import cv2
import numpy as np
import torch
from spandrel_extra_arches.architectures.DDColor import DDColor

import colorize_core as cc
from colorize_core.imaging.rebalancing import region_means
from colorize_core.imaging.regions import find_regions
from tests.literal_rebalance import averaged, literal_regions

from .common import paths_in, race, row, seconds_for, sized, table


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


def slowest_of(folder, model):
    """The path of the photo that takes longest at 1 MP, and the median seconds of all."""
    times = {p: seconds_for(partial(cc.colorize, sized(p, 1), model)) for p in paths_in(folder)}
    return max(times, key=times.get), float(np.median(list(times.values())))


def against_ddcolor(path, folder, default, rounds):
    fast, paper = (cc.load_colorizer(name, "cpu") for name in ("dinov2", "densenet"))
    peers = {f"DDColor-T, {side} px": ddcolor_at(side) for side in (512, 256)}
    ours = {
        "Default, no people": partial(cc.colorize, colorizer=default),
        "`dinov2` at `detail` low": partial(cc.colorize, colorizer=fast, detail="low"),
        "`densenet`": partial(cc.colorize, colorizer=paper),
    }
    for colorize in ours.values():
        colorize(sized(path, 1))
    slowest, usual = slowest_of(folder, default)
    columns = []
    for megapixels in 1, 24:
        photo, group = (sized(each, megapixels) for each in (path, slowest))
        jobs = {name: partial(colorize, photo) for name, colorize in (peers | ours).items()}
        jobs["Default, the slowest old photo"] = partial(cc.colorize, group, default)
        columns.append(race(jobs, rounds))
    table("Seconds (times as fast as DDColor-T at 512 px, and at 256)", "1 MP", "24 MP")
    for name in columns[0]:
        ratios = (
            ", ".join(f"{times[peer] / times[name]:.1f}" for peer in peers) for times in columns
        )
        row(name, *(f"{t[name]:.2f} ({r})" for t, r in zip(columns, ratios, strict=True)))
    print(f"\nThe slowest is {slowest.name}. The median old photo takes {usual:.2f} s at 1 MP.")


def features(path, model, rounds):
    photo = sized(path, 1)
    scene = cc.scene_category(photo, model)
    first = cc.rebalance(cc.predict_ab(photo, model))
    dab = np.zeros((*photo.shape[:2], 4), np.uint8)
    dab[400:420, 400:420] = 40, 140, 60, 255
    point = {"points": [{"x": 0.4, "y": 0.6, "color": "#2e6b34"}]}
    pixels = cv2.cvtColor(cv2.resize(photo, (224, 224)).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    lightness, ab = pixels[..., 0].copy(), pixels[..., 1:]
    cc.apply_hints(first, dab)  # loads the object model
    whole = partial(cc.colorize, photo, model)
    slow = {
        "With a point, the object model's pass included": partial(whole, edits=point),
        "With a seed": partial(whole, seed=1),
        "With a reference": partial(whole, reference=whole()[:, ::-1]),
    }
    quick = {
        "Everything after the encoder": lambda: cc.merge_lab(
            photo, cc.rebalance(cc.predict_ab(photo, model, scene))
        ),
        "A hint again, on the same prediction": lambda: cc.merge_lab(
            photo, cc.apply_hints(first, dab)
        ),
        "The rebalancer's regions at 224 px": lambda: region_means(
            torch.from_numpy(ab).movedim(2, 0), find_regions(lightness, 8, 16)
        ),
        "The same by scikit-learn": lambda: averaged(ab, literal_regions(lightness, 8, 16)),
    }
    table("Default, at 1 MP", "Seconds")
    for name, seconds in (race(slow, 1) | race(quick, rounds)).items():
        row(name, seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", help="a photo without people")
    parser.add_argument("old", help="a folder of old photos, with large groups among them")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--float32", action="store_true", help="as on a CPU without bfloat16")
    args = parser.parse_args()
    if args.float32:
        torch.cpu._is_avx512_bf16_supported = lambda: False
    model = cc.load_colorizer(device="cpu")
    against_ddcolor(args.photo, args.old, model, args.rounds)
    features(args.photo, model, args.rounds)


if __name__ == "__main__":
    main()
