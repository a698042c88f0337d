"""The paper's encoder and decoder."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from ...imaging.filters import Size
from ...prediction import Features
from ..decoder import Blend, Decoder, Standardise
from ..encoder import Encoder, EncoderSpec, Normalisation

DENSENET_121 = EncoderSpec(
    "densenet121.tv_in1k", "f0d0f2698a02cb133b09d48396db6e1e46fe9f3b", 32, 1024, 1024
)


class DenseNetEncoder(Encoder):
    """Section 3.1 of the paper: DenseNet without its classifier."""

    def __init__(self, spec: EncoderSpec, normalisation: Normalisation) -> None:
        super().__init__(spec, normalisation)
        self.layers = self._pretrained().features
        self.layers.conv0 = self._one_channel(self.layers.conv0)
        self.layers.to(memory_format=torch.channels_last)

    @staticmethod
    def input_size(size: Size, scale: float = 1.0) -> Size:
        side = 32 * round(7 * scale)
        return side, side

    def forward(self, lightness: Tensor) -> Features:
        cells = self.layers(self._normalise(lightness))
        return Features(cells, cells.float().mean((2, 3)))


class DenseNetDecoder(Decoder):
    """Section 3.2 of the paper: convolutions and nearest-neighbour upsampling.

    Gives a*b* at a quarter of the input's size; a guided filter does the last enlargement.
    """

    def __init__(self, channels: int, heads: Iterable[str], width: int, depth: int) -> None:
        def make_head() -> nn.Module:
            layers: list[nn.Module] = [nn.Conv2d(channels, width, 1), nn.ReLU()]
            for before in [width] + [128] * (depth - 1):
                layers += [nn.Conv2d(before, 128, 3, padding=1), nn.ReLU()]
            for before, after in (128, 64), (64, 32), (32, 2):
                layers += [
                    nn.Upsample(scale_factor=2),
                    nn.Conv2d(before, after, 3, padding=1),
                    nn.ReLU(),
                ]
            return nn.Sequential(*layers[:-1])

        super().__init__(Standardise(channels, dropout=0.3), heads, make_head)

    def inputs(self, features: Features) -> Tensor:
        # DenseNet's features are mostly zero with a few huge values, which a root tames.
        cells = super().inputs(features)
        return cells.clamp(min=1e-8).sqrt()  # the floor keeps the gradient finite

    def forward(self, features: Features, blend: Blend) -> Tensor:
        cells = self.standardise(self.inputs(features)).permute(0, 3, 1, 2)
        return self._blend(cells, blend) * 32
