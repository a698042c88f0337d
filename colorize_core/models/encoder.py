"""What the pretrained encoders share: where they come from, and taking one channel of lightness."""

from dataclasses import dataclass
from typing import Any

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from ..errors import WeightsError
from ..imaging.filters import Size
from .hub import download, repair_advice

_IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
_IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)
# Pixels of colour that a decoder is trained on, along one side of a cell.
COLOR_PER_CELL = 8


@dataclass(frozen=True)
class Normalisation:
    """An encoder's input is (lightness in 0..1 - mean) / std."""

    mean: float = 0.45
    std: float = 0.225


@dataclass(frozen=True)
class EncoderSpec:
    """One pretrained network on the Hub, pinned to a commit."""

    timm_name: str
    revision: str
    stride: int
    channels: int
    summary_channels: int

    @property
    def hub_id(self) -> str:
        return f"timm/{self.timm_name}@{self.revision}"


class Encoder(nn.Module):
    """Lightness (B, 1, H, W) in 0..1, at a size from `input_size`, to `Features`."""

    def __init__(self, spec: EncoderSpec, normalisation: Normalisation) -> None:
        super().__init__()
        self.spec, self.normalisation = spec, normalisation
        self.exact = False  # if so, it takes no shortcut in fewer bits than its own

    @staticmethod
    def input_size(size: Size, scale: float = 1.0) -> Size:
        """The size at which a photo is encoded; `scale` is 1 in training."""
        raise NotImplementedError

    def _pretrained(self) -> Any:
        file = f"timm/{self.spec.timm_name}", "model.safetensors", self.spec.revision
        path = download(*file)
        # The meta device skips a random initialisation that the weights would overwrite.
        with torch.device("meta"):
            network = timm.create_model(self.spec.timm_name)
        try:
            network.load_state_dict(load_file(path), assign=True)
        except (SafetensorError, RuntimeError) as error:
            raise WeightsError(f"The cached encoder is damaged. {repair_advice(*file)}") from error
        return network

    def _one_channel(self, rgb: nn.Conv2d) -> nn.Conv2d:
        """The convolution that answers to lightness as `rgb` does to a grey RGB picture.

        Summing the kernels is not enough: each RGB channel has its own mean and deviation.
        """
        grey = nn.Conv2d(
            1, rgb.out_channels, rgb.kernel_size[0], rgb.stride[0], int(rgb.padding[0])
        )
        weight = rgb.weight.detach() / _IMAGENET_STD
        bias = (weight * (self.normalisation.mean - _IMAGENET_MEAN)).sum((1, 2, 3))
        grey.weight = nn.Parameter(weight.sum(1, keepdim=True) * self.normalisation.std)
        grey.bias = nn.Parameter(bias if rgb.bias is None else bias + rgb.bias.detach())
        return grey

    def _normalise(self, lightness: Tensor) -> Tensor:
        normalised = (lightness - self.normalisation.mean) / self.normalisation.std
        return normalised.to(next(self.parameters()).dtype)
