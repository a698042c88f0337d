"""The family's configuration."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from ...settings import CATEGORIES
from ..config import ModelConfig, are_modest, is_whole


@dataclass(frozen=True)
class Decoding:
    """How the decoder's distribution becomes one colour; see `decoding.py`."""

    variety: float  # added to the photo's usual style
    cast: float  # likewise
    coherence: float  # the share of the whole object's distribution in each place's
    boldness: float  # favours vivid colours
    restraint: float  # disfavours mauve, which is what a red and a blue average to
    confidence: float = 0.0  # added to boldness where the hue is not in doubt


@dataclass(frozen=True, kw_only=True)
class DinoConfig(ModelConfig):
    decoding: dict[str, Decoding]  # for each category
    mask_size: int = 0  # the mask head's; 0 is none

    def for_few_photos(self) -> "DinoConfig":
        """A decoder that is unsure of everything would guess a colour for everything."""
        return replace(self, mask_size=0)

    def rules(self) -> dict[str, bool]:
        sound = (are_modest(each) and 0 <= each.coherence <= 1 for each in self.decoding.values())
        return super().rules() | {
            "decoding": set(self.decoding) == set(CATEGORIES) and all(sound),
            "mask_size": is_whole(self.mask_size, 0, 256),
        }

    @classmethod
    def parse(cls, values: dict[str, Any]) -> dict[str, Any]:
        decoding = {name: Decoding(**each) for name, each in dict(values["decoding"]).items()}
        return super().parse(values) | {"decoding": decoding}

    def decoding_for(self, scene: str, probabilities: Sequence[float]) -> Decoding:
        """A category's own decoding, or else a mix by the photo's probabilities."""
        if scene in self.decoding:
            return self.decoding[scene]
        table = np.array([astuple(self.decoding[category]) for category in CATEGORIES])
        return Decoding(*(np.array(probabilities) @ table).tolist())
