"""Tells from the encoder's cells which way up a picture lies, at next to no cost.

The probe depends only on the frozen encoder, so one file serves every model that is built on it.
"""

from functools import cache

from torch import Tensor, nn

from ..encoder import EncoderSpec
from ..shipped import with_shipped_weights
from .encoder import SMALL

# The encoders that have a probe. A model on another takes every picture to be upright.
PROBED = (SMALL,)
_WIDTH = 32


class TurnProbe(nn.Module):
    """Each cell votes, and a face or a horizon has more say than a wall."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.votes = nn.Sequential(nn.Linear(channels, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, 4))

    def forward(self, cells: Tensor) -> Tensor:
        """(B, cells, C) to the logits (B, 4) of 0 to 3 quarter turns anticlockwise from upright."""
        return self.votes(cells.float()).mean(1)


def file_name(spec: EncoderSpec) -> str:
    return f"turns/{spec.timm_name}"


@cache
def turn_probe(spec: EncoderSpec) -> TurnProbe:
    return with_shipped_weights(TurnProbe(spec.channels), file_name(spec))
