"""What a user watches during a run: the metrics log, the loss curves and a contact sheet."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from ..evaluation.metrics import grey_version
from ..files.sheets import SIDE, write_sheet
from ..files.writing import write_picture
from ..models.colorizer import Colorizer
from ..pipeline import colorize
from .examples import read_rgb

_WIDTH, _HEIGHT, _MARGIN = 720, 240, 50
_INKS = {"training": "#3070c0", "held_out": "#d06020"}

Curve = dict[int, float]


def log_step(
    folder: Path, stage: str, step: int, training: dict[str, float], held_out: dict[str, float]
) -> None:
    """Add a line to metrics.jsonl. When it has held-out losses, draw curves.png again."""
    path = folder / "metrics.jsonl"
    with path.open("a") as log:
        print(
            json.dumps({"stage": stage, "step": step, "training": training, "held_out": held_out}),
            file=log,
        )
    if held_out:
        panels = [_panel(name, curves) for name, curves in read_curves(folder).items()]
        write_picture(folder / "curves.png", np.vstack(panels))


def read_curves(folder: Path) -> dict[str, dict[str, Curve]]:
    """Each stage's total training and held-out loss, by step. Steps redone after a stop count once."""
    stages: dict[str, dict[str, Curve]] = defaultdict(lambda: {kind: {} for kind in _INKS})
    for line in (folder / "metrics.jsonl").read_text().splitlines():
        try:
            entry = json.loads(line)
        except ValueError:  # cut short by a full disk
            continue
        for kind in _INKS:
            if entry[kind]:
                stages[entry["stage"]][kind][entry["step"]] = sum(entry[kind].values())
    return stages


def _panel(stage: str, curves: dict[str, Curve]) -> np.ndarray:
    panel = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    draw = ImageDraw.Draw(panel)
    losses = [loss for curve in curves.values() for loss in curve.values()]
    low, high, steps = min(losses), max(losses), max(curves["training"])
    left, top, right, bottom = _MARGIN, _MARGIN // 2, _WIDTH - _MARGIN // 2, _HEIGHT - _MARGIN // 2
    draw.rectangle((left, top, right, bottom), outline="#bbbbbb")
    for place, text, anchor in (
        ((left, top - 4), f"loss of '{stage}'", "lb"),
        ((left - 4, top), f"{high:.3f}", "rm"),
        ((left - 4, bottom), f"{low:.3f}", "rm"),
        ((right, bottom + 4), f"step {steps}", "rt"),
    ):
        draw.text(place, text, "black", anchor=anchor, font_size=12)
    for row, (kind, curve) in enumerate(curves.items()):
        points = [
            (
                float(np.interp(step, (0, steps), (left, right))),
                float(np.interp(loss, (low, high), (bottom, top))),
            )
            for step, loss in sorted(curve.items())
        ]
        draw.line(points, _INKS[kind], 2)
        for x, y in points:
            draw.ellipse((x - 2, y - 2, x + 2, y + 2), _INKS[kind])
        draw.text(
            (right - 70, top + 6 + 16 * row), kind.replace("_", " "), _INKS[kind], font_size=12
        )
    return np.asarray(panel)


def draw_sheet(path: Path, photos: Sequence[Path], colorizer: Colorizer, head: str) -> None:
    groups = []
    for source in photos:
        truth = np.asarray(ImageOps.contain(Image.fromarray(read_rgb(source)), (SIDE, SIDE)))
        result = colorize(grey_version(truth), colorizer, scene=head, detail="low")
        groups.append((f"{source.name}: result, truth", [result, truth]))
    write_sheet(path, groups, across=3)
