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
    mask_size=48,
    rebalance=RebalanceSettings(8, 16, 0.1, 0.97, 0.97),
    degrain=0.024,
    scale=1.276,  # 415 cells
    decoding={
        # Variety, cast, coherence, boldness, restraint and confidence.
        "indoor": Decoding(0.7, -0.5, 0.4, 1.0, 0.4, 1.5),
        "outdoor": Decoding(0.2, 0.1, 0.4, 1.2, 0.8, 1.1),
        "human": Decoding(0.3, -0.5, 0.3, 0.9, 0.4, 0.4),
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
