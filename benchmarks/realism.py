"""How far colorized photos are from real ones as a set: a Frechet distance on ResNet-18's features.

Pixel scores reward caution; this does not. Lower is better, and figures compare only on one folder.
"""

import argparse

import cv2
import numpy as np
import timm
import torch

import colorize_core as cc
from colorize_core.evaluation.metrics import grey_version

from .common import photos_in


@torch.no_grad()
def features(network, photos):
    mean, std = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
    small = (cv2.resize(photo, (224, 224), interpolation=cv2.INTER_AREA) for photo in photos)
    inputs = (((torch.from_numpy(p) / 255 - mean) / std)[None].permute(0, 3, 1, 2) for p in small)
    return torch.cat([network(pixels) for pixels in inputs]).double().numpy()


def frechet(first, second):
    x, y = ((part - part.mean(0)) / np.sqrt(len(part) - 1) for part in (first, second))
    # The trace of the root of the covariances' product, which stays exact with few photos.
    shared = np.linalg.norm(x @ y.T, "nuc")
    return (
        np.square(first.mean(0) - second.mean(0)).sum()
        + np.square(x).sum()
        + np.square(y).sum()
        - 2 * shared
    )


def judge():
    return timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos")
    parser.add_argument("models", nargs="*", default=["densenet", "dinov2"])
    args = parser.parse_args()
    network, truths = judge(), photos_in(args.photos)
    real, greys = features(network, truths), [grey_version(photo) for photo in truths]
    print(f"left grey: {frechet(real, features(network, (np.dstack([g] * 3) for g in greys))):.2f}")
    for name in args.models:
        model = cc.load_colorizer(name)
        made = features(network, (cc.colorize(grey, model) for grey in greys))
        print(f"{name}: {frechet(real, made):.2f}")


if __name__ == "__main__":
    main()
