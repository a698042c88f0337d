"""Decides which photos need the finer pass, from where the scene classifier sees people."""

import torch.nn.functional as F
from torch import Tensor, nn

from ...settings import CATEGORIES

# Evidence above the first figure in any cell means a person; above the second across a whole
# 3 x 3 block of cells, a face that the base pass resolves.
_PERSON, _CLOSE_UP = 6.0, 10.0


def has_small_people(cells: Tensor, classifier: nn.Linear) -> bool:
    evidence = human_evidence(cells, classifier)
    return bool(evidence.max() > _PERSON and F.avg_pool2d(evidence, 3, 1).max() < _CLOSE_UP)


def human_evidence(cells: Tensor, classifier: nn.Linear) -> Tensor:
    """(1, rows, columns). The second half of the classifier weighs the last block's mean cell."""
    weights = classifier.weight.chunk(2, 1)[1].cpu()
    direction = F.normalize(weights[CATEGORIES.index("human")] - weights.mean(0), dim=0)
    return cells[:, -len(direction) :].float().permute(0, 2, 3, 1) @ direction
