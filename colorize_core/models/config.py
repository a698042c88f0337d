"""What every model's configuration holds. A family adds to it."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any

from ..settings import CATEGORIES, GENERAL, RebalanceSettings
from .encoder import EncoderSpec, Normalisation


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    encoder: EncoderSpec
    width: int  # of the decoder
    depth: int
    rebalance: RebalanceSettings
    heads: tuple[str, ...] = (GENERAL,)
    # The channels that the decoder keeps of the encoder's; 0 is all, as they are.
    projection: int = 0
    # The side of the base pass, as a multiple of the side that the decoder was trained at.
    scale: float = 1.0
    # The largest step of lightness, in 0..1, that is smoothed out of a grainy photo for the encoder.
    degrain: float = 0.0
    normalisation: Normalisation = field(default_factory=Normalisation)
    # How the model was made. For people only: nothing reads it.
    notes: dict[str, Any] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        if broken := [name for name, holds in self.rules().items() if not holds]:
            raise ValueError(f"bad {', '.join(broken)}")

    @property
    def channels(self) -> int:
        """Of the decoder's input."""
        return self.projection or self.encoder.channels

    def for_few_photos(self) -> "ModelConfig":
        """Without what a new model could not learn from a small folder."""
        return self

    def rules(self) -> dict[str, bool]:
        """Whether each value is sound. Files come from strangers, so sizes are bounded too."""
        return {
            "width": is_whole(self.width, 1, 2048),
            "depth": is_whole(self.depth, 1, 32),
            "projection": is_whole(self.projection, 0, self.encoder.channels),
            "scale": 0.5 <= self.scale <= 2,
            "degrain": 0 <= self.degrain <= 0.2,
            "heads": 0 < len(self.heads) == len(set(self.heads) & {*CATEGORIES, GENERAL}),
            "normalisation": are_modest(self.normalisation) and self.normalisation.std > 0.01,
        }

    def to_json(self) -> str:
        return json.dumps(asdict(self) | {"encoder": self.encoder.hub_id})

    @classmethod
    def parse(cls, values: dict[str, Any]) -> dict[str, Any]:
        """The values that JSON cannot hold as they are."""
        return {
            "rebalance": RebalanceSettings(**values["rebalance"]),
            "normalisation": Normalisation(**values["normalisation"]),
            "heads": tuple(values["heads"]),
        }


def is_whole(value: object, low: int, high: int) -> bool:
    return type(value) is int and low <= value <= high


def are_modest(numbers: object) -> bool:
    return all(math.isfinite(number) and abs(number) < 100 for number in vars(numbers).values())
