"""Prints the constants of guidance/ that depend on the model.

    python fit_guidance.py PHOTOS MODEL

PHOTOS is what gather.py made, best without the photos that MODEL was trained on. The covariance in
corrections.py is fitted to dabs of true colour. The similarities in matching.py were chosen by eye
for dinov2; another model's are those that unrelated photos pass equally often.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

import colorize_core as cc
from colorize_core.evaluation.metrics import grey_version
from colorize_core.guidance import matching
from colorize_core.guidance.corrections import FITTED, Covariance, correction, traits
from colorize_core.imaging import lab
from colorize_core.imaging.pictures import Photo
from colorize_core.models.colorizer import Colorizer
from colorize_core.prediction import ColorFrame
from colorize_core.training.examples import read_rgb
from colorize_core.training.photos import find_photos

PHOTOS, UNRELATED, STEPS = 200, 30, 1500
PIXELS, DABS, DAB_SIDE = 400, 100, 5


def samples(photo: np.ndarray, frame: ColorFrame) -> tuple[Tensor, Tensor]:
    """Pixels and dabs: for each, the error of a*b* and then the traits."""
    size = frame.ab.shape[2:]
    rgb = torch.from_numpy(cv2.resize(photo, size[::-1], interpolation=cv2.INTER_AREA)) / 255
    error = lab.rgb_to_lab(rgb.permute(2, 0, 1)[None])[:, 1:] - frame.ab
    table = torch.cat([error[0].flatten(1).T, traits(frame.latents_for("Hints"), frame.ab)], 1)
    dabs = F.avg_pool2d(table.T.unflatten(1, size), DAB_SIDE).flatten(1).T
    return table[torch.randperm(len(table))[:PIXELS]], dabs[torch.randperm(len(dabs))[:DABS]]


def fit(examples: list[tuple[Tensor, Tensor]]) -> Covariance:
    logs = [each.log().requires_grad_() for each in FITTED]
    optimiser = torch.optim.Adam(logs)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.015, total_steps=STEPS)
    for step in range(STEPS):
        pixels, dabs = examples[step % len(examples)]
        dabs = dabs[torch.randperm(len(dabs))[: (10, 10, DABS)[step % 3]]]
        covariance = Covariance(*(each.exp() for each in logs))
        left = correction(pixels[:, 2:], dabs[:, 2:], dabs[:, :2], covariance) - pixels[:, :2]
        optimiser.zero_grad()
        left.square().mean().add(1).log().backward()  # as psnr does, so that each photo counts
        optimiser.step()
        schedule.step()
    return Covariance(*(each.detach().exp() for each in logs))


def best_matches(photos: list[np.ndarray], model: Colorizer) -> Tensor:
    """Each cell's greatest similarity with the next photo's, in rising order."""
    ignored, color = matching.position_axes(model), torch.zeros(1, 2, 1, 1)
    features = (model.embed(Photo(torch.tensor(photo))) for photo in photos)
    cells = [matching.Reference.of(each, color, None, ignored).features for each in features]
    return torch.cat([(cells[i - 1] @ each.T).amax(1) for i, each in enumerate(cells)]).sort()[0]


def main(folder: Path, name: str) -> None:
    torch.manual_seed(0)
    files, model = find_photos(folder), cc.load_colorizer(name)
    photos = [read_rgb(files[i].path) for i in torch.randperm(len(files))[:PHOTOS]]
    examples = []
    for photo in tqdm(photos, "predicting"):
        (frame,) = cc.rebalance(cc.predict_ab(grey_version(photo), model, detail="low")).frames
        examples.append(samples(photo, frame))
    print(fit(examples))

    old, new = (best_matches(photos[:UNRELATED], m) for m in (cc.load_colorizer("dinov2"), model))
    for constant in "MATCH", "NEAR", "TRACKED", "OBJECT":
        print(constant, np.interp(getattr(matching, constant), old, new).round(2))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2])
