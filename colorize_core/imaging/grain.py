"""Hides grain from the networks, which read it as doubt and so give less colour."""

import cv2
import numpy as np
import torch
from torch import Tensor

# It passes noise at its own strength, and neither ramps nor straight edges.
_NOISE = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32) / 6
_BLOCK = 12
_GRAINY = (0.4 / 255, 0.9 / 255)  # the noise at which the filter starts, and is whole


def degrained(seen: Tensor, most: float) -> Tensor:
    """(B, 1, H, W) in 0..1, with steps of up to about `most` smoothed away where it is grainy."""
    filtered = []
    for picture in seen[:, 0].numpy():
        step = float(np.interp(_grain(picture), _GRAINY, (0, most)))
        filtered.append(cv2.bilateralFilter(picture, 7, step, 2) if step else picture)
    return torch.from_numpy(np.stack(filtered))[:, None]


def _grain(picture: np.ndarray) -> float:
    """The noise in its smoothest blocks, but for black and white ones, which are clipped."""
    size = [max(1, side // _BLOCK) for side in picture.shape[::-1]]
    energy, level = (
        cv2.resize(each, size, interpolation=cv2.INTER_AREA)
        for each in (np.square(cv2.filter2D(picture, -1, _NOISE)), picture)
    )
    energy = energy[(level > 0.1) & (level < 0.92)]
    return float(np.quantile(energy, 0.1)) ** 0.5 if energy.size else 0
