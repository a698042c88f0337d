"""The families, and the models that `colorize-train` can make of them."""

from dataclasses import replace

from ..settings import RebalanceSettings
from .colorizer import Colorizer
from .config import ModelConfig
from .densenet.model import DenseNetColorizer, DenseNetConfig
from .densenet.networks import DENSENET_121
from .dino.config import Decoding, DinoConfig
from .dino.encoder import BASE, SMALL
from .dino.model import DinoColorizer

_FAMILIES: tuple[type[Colorizer], ...] = DinoColorizer, DenseNetColorizer
# Every encoder that can be downloaded, and whose family it is.
FAMILY_OF = {spec: family for family in _FAMILIES for spec in family.encoders}

# The settings were chosen on validation photos.
_DINOV2 = DinoConfig(
    encoder=SMALL,
    width=192,
    depth=3,
    rebalance=RebalanceSettings(8, 16, 0.1, 0.97, 0.97),
    scale=1.276,  # 415 cells
    decoding={
        "indoor": Decoding(variety=0.4, cast=-0.8, coherence=0.4, boldness=1.7, restraint=1.5),
        "outdoor": Decoding(variety=0.3, cast=-0.1, coherence=0.4, boldness=1.7, restraint=1.8),
        "human": Decoding(variety=0.3, cast=-0.6, coherence=0.3, boldness=1.1, restraint=0.7),
    },
)
NEW_MODELS: dict[str, ModelConfig] = {
    "dinov2": _DINOV2,
    "dinov2-base": replace(_DINOV2, encoder=BASE, projection=768, width=256, depth=4),
    "densenet": DenseNetConfig(
        encoder=DENSENET_121,
        width=192,
        depth=1,
        rebalance=RebalanceSettings(8, 16, 1.0, 0.88, 0.85),
    ),
}


def build(config: ModelConfig) -> Colorizer:
    """With its pretrained encoder, and all else untrained."""
    return FAMILY_OF[config.encoder](config)
