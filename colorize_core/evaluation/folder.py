"""Scores a model on a folder of colour photos, by colorizing their grey versions."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from ..errors import InputError
from ..files.formats import PICTURES, suffix_of
from ..files.guides import Guide
from ..files.planning import Job
from ..files.reading import read_picture
from ..files.sheets import SIDE, write_sheet
from ..files.walking import walk
from ..imaging.pictures import Pictures, as_rgb
from ..pipeline import Pipeline
from ..settings import CATEGORIES
from ..stages.scene import scene_category
from .metrics import PhotoScore, grey_version, histograms, score_photo, summarise

_ON_SHEET = 12


def evaluate(
    folder: Path, pipeline: Pipeline, results: Path | None, sheet: Path | None
) -> dict[str, Any]:
    """The figures of all photos, and of each subfolder. `results` scores those files instead."""
    paths = [path for path, problem in walk(folder) if not problem and suffix_of(path) in PICTURES]
    if not paths:
        raise InputError(f"No photos in {folder}. Give a folder of colour photos.")
    jobs = [Job(path, path, path.relative_to(folder)) for path in paths]
    given = Guide("results", results, jobs) if results else None
    groups: dict[str, list[PhotoScore]] = defaultdict(list)
    right, rows = [], []
    for number, job in enumerate(tqdm(jobs, unit="photo", leave=False)):
        truth = as_rgb(read_picture(job.source).pixels)
        grey, group = grey_version(truth), job.name.parts[0] if len(job.name.parts) > 1 else "."
        result = given.read(job) if given else pipeline.colorize(Pictures(grey), {}, None, False)
        if result is None or result.shape[:2] != truth.shape[:2]:
            raise InputError(f"{results} has no result of the right size for {job.name}.")
        groups[group].append(score_photo(truth, as_rgb(result)))
        if group in CATEGORIES and not results:
            right.append(scene_category(grey, pipeline.colorizer).labels == [group])
        if sheet and number % -(-len(jobs) // _ON_SHEET) == 0:
            small = [_small(picture) for picture in (grey[..., None], result, truth)]
            rows.append(
                (f"{job.name}: grey, result, truth, histograms", [*small, _plot(*small[1:])])
            )
    if sheet:
        write_sheet(sheet, rows, across=2, private_as=paths)

    figures: dict[str, Any] = summarise([score for scores in groups.values() for score in scores])
    if right:
        figures["scene_accuracy"] = round(float(np.mean(right)), 3)
    if len(groups) > 1:
        figures["folders"] = {name: summarise(scores) for name, scores in groups.items()}
    return figures


def _small(pixels: np.ndarray) -> np.ndarray:
    size = [max(1, round(side * SIDE / max(pixels.shape[:2]))) for side in pixels.shape[1::-1]]
    small = cv2.resize(np.ascontiguousarray(as_rgb(pixels)), size, interpolation=cv2.INTER_AREA)
    return cv2.convertScaleAbs(small, alpha=255 / np.iinfo(pixels.dtype).max)


def _plot(result: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The paper's figure 7: R, G and B histograms, the truth's filled and the result's a line."""
    plot, band = np.full((SIDE, SIDE, 3), 250, np.uint8), SIDE // 3
    for channel, pair in enumerate(zip(histograms(truth), histograms(result), strict=True)):
        floor = (channel + 1) * band - 2
        x, peak = np.linspace(0, SIDE - 1, len(pair[0])), np.max(pair)
        true, made = (
            np.stack([x, floor - shares / peak * (band - 6)], 1).astype(np.int32) for shares in pair
        )
        ink = np.eye(3)[channel]
        cv2.fillPoly(
            plot, [np.vstack([true, [[SIDE, floor], [0, floor]]])], (185 + 55 * ink).tolist()
        )
        cv2.polylines(plot, [made], False, (170 * ink).tolist(), 1, cv2.LINE_AA)
    return plot
