"""The 144 a*b* bins over which a model gives its logits, closer together near grey."""

import torch
from torch import Tensor

_A = torch.tensor([-64.0, -36, -20, -10, -4, 0, 4, 10, 18, 30, 50, 84])
_B = torch.tensor([-84.0, -48, -28, -15, -6, 0, 6, 14, 24, 38, 58, 92])
CENTRES = torch.cartesian_prod(_A, _B)  # (144, 2)


def hue_certainty(probabilities: Tensor) -> Tensor:
    """(N, bins) to (N, 1): 1 if all likely colours have one hue, and 0 if their hues cancel."""
    chroma = probabilities @ CENTRES.norm(dim=1, keepdim=True)
    return (probabilities @ CENTRES).norm(dim=1, keepdim=True) / (chroma + 1e-6)


def share_out(ab: Tensor) -> tuple[Tensor, Tensor]:
    """Colours (*, 2) to four bins each (*, 4) and their shares, whose mean is the colour itself."""
    (a_bins, a_shares), (b_bins, b_shares) = _between(ab[..., 0], _A), _between(ab[..., 1], _B)
    bins = a_bins[..., :, None] * len(_B) + b_bins[..., None, :]
    return bins.flatten(-2), (a_shares[..., :, None] * b_shares[..., None, :]).flatten(-2)


def _between(values: Tensor, knots: Tensor) -> tuple[Tensor, Tensor]:
    knots = knots.to(values.device)
    below = torch.bucketize(values.contiguous(), knots[1:-1])
    share = ((values - knots[below]) / knots.diff()[below]).clamp(0, 1)
    return torch.stack([below, below + 1], -1), torch.stack([1 - share, share], -1)
