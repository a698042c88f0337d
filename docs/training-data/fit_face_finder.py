"""Fits the face finder of one encoder, and writes it into weights/faces.

    python fit_face_finder.py PHOTOS FOLDS ARCH

PHOTOS is what gather.py made. FOLDS is the FDDB-folds folder of JimmyBao22/Face-Detection, with the
ellipses that the FDDB authors drew. ARCH is dinov2 or dinov2-base. FDDB's faces are large, so its
photos are tiled, among rooms and landscapes, to make small ones too.
"""

import csv
import gzip
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor
from tqdm import tqdm

from colorize_core.imaging.contrast import stretch
from colorize_core.models.dino.faces import FaceFinder, file_name
from colorize_core.models.families import NEW_MODELS, build
from colorize_core.training import damage
from colorize_core.training.cache import encode_examples
from colorize_core.training.examples import Example, read_rgb

HERE = Path(__file__).parent
ROWS, COLUMNS, CELL = 15, 17, 14
MOSAICS, HELD_OUT, EPOCHS, BATCH = 600, 40, 24, 8

# A photo, and the centre (y, x) and height of each face in it, in pixels.
Labelled = tuple[Path, np.ndarray]


def read_labels(photos: Path, folds: Path) -> Iterator[Labelled]:
    """Only photos on the training list."""
    with gzip.open(HERE / "training.tsv.gz", "rt") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        listed = {row["path"]: f"{row['category']}/{int(row['rank']):05d}.jpg" for row in rows}
    for fold in sorted(folds.glob("*ellipseList.txt")):
        lines = iter(fold.read_text().splitlines())
        for name in lines:
            ellipses = np.array([next(lines).split() for _ in range(int(next(lines)))], float)
            if found := listed.get(f"originalPics/{name}.jpg"):
                yield photos / found, ellipses[:, [4, 3, 0]] * [1, 1, 2]


def make_mosaic(
    people: list[Labelled], scenes: list[Path], rng: np.random.Generator
) -> tuple[Example, np.ndarray]:
    """A grey picture, and its faces in cells."""
    across = rng.choice([1, 1, 2, 3, 4, 6])
    side = int(COLUMNS * CELL / across * rng.uniform(1.01, 1.2))
    grey, faces = np.zeros((across * side, across * side), np.float32), [np.zeros((0, 3))]
    for corner in np.ndindex(across, across):
        path, own = people[rng.integers(len(people))]
        if rng.random() < 0.3:
            path, own = scenes[rng.integers(len(scenes))], own[:0]
        rgb = read_rgb(path)
        square = min(rgb.shape[:2])
        top, left = rng.integers(0, np.array(rgb.shape[:2]) - square + 1) // [2, 1]
        tile = cv2.resize(
            rgb[top:, left:][:square, :square], (side, side), None, 0, 0, cv2.INTER_AREA
        )
        y, x = np.multiply(corner, side)
        grey[y : y + side, x : x + side] = damage.expose(np.float32(tile) / 255, rng)
        own = (own - [top, left, 0]) * side / square
        faces.append(own[((own[:, :2] > 0) & (own[:, :2] < side)).all(1)] + [y, x, 0])
    grey = grey[: ROWS * CELL, : COLUMNS * CELL].clip(0, 1)
    grey = damage.age(grey, rng) if rng.random() < 0.5 else grey
    seen = stretch(torch.from_numpy(grey)[None, None] * 100)[0, 0].numpy()
    return Example(seen, np.zeros(0)), np.concatenate(faces) / CELL


def targets(faces: np.ndarray) -> Tensor:
    """What FaceFinder should give, (4, rows, columns), with 1 or 0 for the logit."""
    wanted = np.zeros((4, ROWS, COLUMNS), np.float32)
    rows, columns = np.indices((ROWS, COLUMNS)) + 0.5
    for y, x, height in faces[np.argsort(-faces[:, 2])]:
        down, across, unit = y - rows, x - columns, max(height, 1)
        on = np.hypot(down / 0.42, across / 0.3) < height
        on |= np.maximum(np.abs(down), np.abs(across)) <= 0.5
        values = np.broadcast_arrays(1, down / unit, across / unit, np.log(height))
        wanted[:, on] = np.stack(values)[:, on]
    return torch.from_numpy(wanted)


def fit(cells: Tensor, wanted: Tensor) -> FaceFinder:
    torch.manual_seed(0)
    finder, steps = FaceFinder(cells.shape[1]), EPOCHS * len(cells) // BATCH
    optimiser = torch.optim.AdamW(finder.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for batch in tqdm(torch.randint(len(cells), (steps, BATCH)), "fitting"):
        (logits, place), (on, true_place) = (
            each.split([1, 3], 1) for each in (finder(cells[batch].float()), wanted[batch])
        )
        # Each face counts about alike, however many cells it covers.
        weight = on / true_place[:, 2:].exp().clamp(min=1)
        loss = 10 * F.binary_cross_entropy_with_logits(logits, on, 1 + 2 * weight)
        loss += ((place - true_place).abs() * weight).sum() / weight.sum().clamp(min=1)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return finder.eval().requires_grad_(False)


def main(photos: Path, folds: Path, arch: str) -> None:
    rng, people = np.random.default_rng(0), list(read_labels(photos, folds))
    scenes = sorted(path for name in ("indoor", "outdoor") for path in (photos / name).iterdir())
    shares = [people[:100]] * HELD_OUT + [people[100:]] * MOSAICS
    examples, faces = zip(*(make_mosaic(share, scenes, rng) for share in shares), strict=True)
    encoder = build(NEW_MODELS[arch]).encoder.eval()
    cells = torch.zeros(len(examples), ROWS, COLUMNS, encoder.spec.channels, dtype=torch.half)
    cells = cells.permute(0, 3, 1, 2)
    for row, _, features in tqdm(encode_examples(examples, encoder), "encoding", len(examples)):
        cells[row] = features.cells[0]
    finder = fit(cells[HELD_OUT:], torch.stack([targets(own) for own in faces[HELD_OUT:]]))
    (target := HERE.parents[1] / "weights" / f"{file_name(encoder.spec)}.safetensors").parent.mkdir(
        exist_ok=True
    )
    save_file({k: v.half().contiguous() for k, v in finder.state_dict().items()}, target)

    hits = found = true = 0
    for own_cells, own in zip(cells[:HELD_OUT], faces, strict=False):
        own = own[(own[:, 0] < ROWS) & (own[:, 1] < COLUMNS)]
        guesses = np.reshape(finder.find(own_cells[None]), (-1, 3))
        near = np.linalg.norm(own[:, None, :2] - guesses[:, :2], axis=2) < own[:, 2:].clip(1) / 2
        hits, found, true = hits + near.any(1).sum(), found + len(guesses), true + len(own)
    print(f"{len(people)} photos. Held out: {hits} of {true} faces found, in {found} guesses.")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
