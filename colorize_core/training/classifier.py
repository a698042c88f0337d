"""Fits the scene classifier: logistic regression on the encoder's summary of each photo."""

from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from ..models.colorizer import Colorizer
from ..models.weights import read_weights
from ..settings import CATEGORIES
from .photos import UNLABELLED

_FEWEST_OF_EACH, _MOST = 200, 100_000


def label_photos(
    colorizer: Colorizer,
    summaries: np.ndarray,
    labels: np.ndarray,
    training: np.ndarray,
    lender: Path | None,
) -> np.ndarray:
    """Fit the classifier where the folders can teach it, then let it sort the unlabelled photos.

    Otherwise it is that of the weights file `lender`, or stays as it is.
    """
    known = training[labels[training] != UNLABELLED][:_MOST]
    if np.bincount(labels[known], minlength=len(CATEGORIES)).min() >= _FEWEST_OF_EACH:
        _fit(colorizer.classifier, summaries[known].astype(np.float32), labels[known])
    elif lender:
        colorizer.classifier.load_state_dict(read_weights(lender).classifier.state_dict())
    parts = torch.from_numpy(summaries).split(10_000)
    guesses = torch.cat(
        [colorizer.classifier(part.to(colorizer.where()).float()).argmax(1) for part in parts]
    )
    return np.where(labels == UNLABELLED, guesses.cpu().numpy(), labels)


def _fit(classifier: nn.Linear, summaries: np.ndarray, categories: np.ndarray) -> None:
    mean, deviation = summaries.mean(0), summaries.std(0)
    deviation += 0.1 * deviation.mean()  # a channel that is nearly dead must not be magnified
    # Strong regularisation keeps the probabilities soft, so that blending them is smooth.
    fit = LogisticRegression(C=0.002, class_weight="balanced", max_iter=300)
    fit.fit((summaries - mean) / deviation, categories)
    weight = fit.coef_ / deviation
    bias = fit.intercept_ - weight @ mean
    classifier.load_state_dict({"weight": torch.from_numpy(weight), "bias": torch.from_numpy(bias)})
