"""What the trained decoders share. Each has a head for every category, blended by probability."""

from collections.abc import Callable, Iterable, Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..prediction import Features

# The share of each head, by name; the shares sum to one.
Blend = Mapping[str, float]


class Standardise(nn.Module):
    """Gives each channel (the last axis) the mean 0 and deviation 1 that it had in training."""

    mean: Tensor
    scale: Tensor

    def __init__(self, channels: int, dropout: float = 0.1) -> None:
        super().__init__()
        self.dropout = dropout
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("scale", torch.ones(channels))

    def fit(self, samples: Tensor) -> None:
        deviation = samples.std(0, correction=0)
        self.mean.copy_(samples.mean(0))
        self.scale.copy_(1 / (deviation + 0.1 * deviation.mean() + 1e-3))

    def forward(self, values: Tensor) -> Tensor:
        offset = -self.mean * self.scale
        scale = self.scale
        if self.training:
            # One mask for the batch costs nothing, and is the same however processes share it.
            kept = F.dropout(torch.ones_like(scale), self.dropout)
            offset, scale = offset * kept, scale * kept
        return torch.addcmul(offset.to(values.dtype), values, scale.to(values.dtype))


class Decoder(nn.Module):
    def __init__(
        self, standardise: Standardise, heads: Iterable[str], make_head: Callable[[], nn.Module]
    ) -> None:
        super().__init__()
        self.standardise = standardise
        self.heads = nn.ModuleDict({name: make_head() for name in heads})

    def inputs(self, features: Features) -> Tensor:
        """The cells as `standardise` takes them, channels last."""
        return features.cells.permute(0, 2, 3, 1)

    def fit_inputs(self, cells: Tensor, summaries: Tensor) -> None:
        """Measure a new decoder's `inputs` (N, C) and the photos' summaries (M, C)."""
        self.standardise.fit(cells)

    def _blend(self, values: Tensor, blend: Blend) -> Tensor:
        first, *others = blend
        blended = self.heads[first](values).float()
        if others or blend[first] != 1:
            blended = sum(
                (self.heads[name](values) * blend[name] for name in others), blended * blend[first]
            )
        return blended
