"""The pretrained encoders, changed to take one channel of lightness."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import timm
import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from ..errors import WeightsError
from .hub import download

_IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
_IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)
_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability().startswith("AVX")
)


@dataclass(frozen=True)
class Normalisation:
    """An encoder's input is (lightness in 0..1 - mean) / std."""

    mean: float = 0.45
    std: float = 0.225


class Features(NamedTuple):
    cells: Tensor  # (B, channels, rows, columns)
    summary: Tensor  # (B, summary_channels): the whole photo, for the scene classifier


class Encoder(nn.Module):
    """Lightness (B, 1, H, W) in 0..1, at a size from `input_size`, to `Features`."""

    timm_name: ClassVar[str]
    revision: ClassVar[str]
    stride: ClassVar[int]
    channels: ClassVar[int]
    summary_channels: ClassVar[int]
    # Pixels of colour that the matching decoder gives along one side of a cell.
    color_per_cell: ClassVar[int] = 8

    def __init__(self, normalisation: Normalisation) -> None:
        super().__init__()
        self.normalisation = normalisation

    @classmethod
    def hub_id(cls) -> str:
        return f"timm/{cls.timm_name}@{cls.revision}"

    @staticmethod
    def input_size(height: int, width: int, scale: float = 1.0) -> tuple[int, int]:
        """The size at which a photo is encoded; `scale` enlarges it for a finer pass."""
        raise NotImplementedError

    def _pretrained(self) -> Any:
        path = download(f"timm/{self.timm_name}", "model.safetensors", self.revision)
        # The meta device skips a random initialisation that the weights would overwrite.
        with torch.device("meta"):
            network = timm.create_model(self.timm_name)
        try:
            network.load_state_dict(load_file(path), assign=True)
        except (SafetensorError, RuntimeError) as error:
            raise WeightsError(
                f"The cached encoder is damaged. Delete {path.parents[2]} and run again."
            ) from error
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


class DenseNetEncoder(Encoder):
    """Section 3.1 of the paper: DenseNet-121 without its classifier."""

    timm_name = "densenet121.tv_in1k"
    revision = "f0d0f2698a02cb133b09d48396db6e1e46fe9f3b"
    stride, channels, summary_channels = 32, 1024, 1024

    def __init__(self, normalisation: Normalisation) -> None:
        super().__init__(normalisation)
        self.layers = self._pretrained().features
        self.layers.conv0 = self._one_channel(self.layers.conv0)
        self.layers.to(memory_format=torch.channels_last)

    @staticmethod
    def input_size(height: int, width: int, scale: float = 1.0) -> tuple[int, int]:
        side = 32 * round(7 * scale)
        return side, side

    def forward(self, lightness: Tensor) -> Features:
        cells = self.layers(self._normalise(lightness))
        return Features(cells, cells.float().mean((2, 3)))


class DinoEncoder(Encoder):
    """DINOv2 ViT-S/14: the normed tokens of three blocks, side by side."""

    timm_name = "vit_small_patch14_dinov2.lvd142m"
    revision = "4610ca143709d58a633b6397a74412c2c3842454"
    stride, channels, summary_channels = 14, 1152, 768
    _TAPS = (6, 9, 12)
    _TRAINED_GRID = 37

    def __init__(self, normalisation: Normalisation) -> None:
        super().__init__(normalisation)
        vit = self._pretrained()
        self.patches = self._one_channel(vit.patch_embed.proj)
        self.blocks, self.norm = vit.blocks, vit.norm
        self.class_token = nn.Parameter(vit.cls_token.detach() + vit.pos_embed.detach()[:, :1])
        grid = vit.pos_embed.detach()[:, 1:].unflatten(1, (self._TRAINED_GRID, -1))
        self.positions = nn.Parameter(grid.permute(0, 3, 1, 2))

    @staticmethod
    def input_size(height: int, width: int, scale: float = 1.0) -> tuple[int, int]:
        aspect = min(max(height, width) / min(height, width), 8)
        # 255 cells and the class token fill attention's blocks exactly. A panorama gets more
        # cells, so that its short side stays as long as an ordinary photo's.
        cells = 255 * scale**2 * max(1, aspect / 1.8)
        short = min(round((cells / aspect) ** 0.5), int(cells**0.5))
        long = int(cells // short)
        return (14 * short, 14 * long) if height <= width else (14 * long, 14 * short)

    def forward(self, lightness: Tensor) -> Features:
        cells = self.patches(self._normalise(lightness))
        grid = cells.shape[2:]
        positions = F.interpolate(self.positions.float(), grid, mode="bicubic", antialias=True)
        tokens = (cells + positions.to(cells.dtype)).flatten(2).mT
        tokens = torch.cat([self.class_token.expand(len(tokens), -1, -1), tokens], 1)
        count = tokens.shape[1]
        # On CPUs, attention over an odd number of tokens runs at under half the speed.
        tokens = F.pad(tokens, (0, 0, 0, -count % 32))
        mask = tokens.new_zeros(1, 1, 1, tokens.shape[1])
        mask[..., count:] = -1e4
        taps = []
        for number, block in enumerate(self.blocks, 1):
            tokens = self._block(block, tokens, mask)
            if number in self._TAPS:
                taps.append(self.norm(tokens[:, :count]))
        last = taps[-1].float()
        cells = torch.cat(taps, 2)[:, 1:].unflatten(1, grid).permute(0, 3, 1, 2)
        return Features(cells, torch.cat([last[:, 0], last[:, 1:].mean(1)], 1))

    @staticmethod
    def _block(block: Any, tokens: Tensor, mask: Tensor) -> Tensor:
        """timm's block, with a mask and fewer passes over memory."""
        qkv = _linear(block.attn.qkv, block.norm1(tokens)).unflatten(
            2, (3, block.attn.num_heads, -1)
        )
        query, key, value = qkv.permute(2, 0, 3, 1, 4)
        mixed = _attend(query, key, value, mask).transpose(1, 2).flatten(2)
        tokens = tokens.addcmul_(_linear(block.attn.proj, mixed), block.ls1.gamma)
        hidden = _linear(block.mlp.fc1, block.norm2(tokens), gelu=True)
        return tokens.addcmul_(_linear(block.mlp.fc2, hidden), block.ls2.gamma)


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    if query.dtype != torch.bfloat16 or query.device.type != "cpu":
        return F.scaled_dot_product_attention(query, key, value, mask)
    # The fused CPU kernel multiplies in float32 on many processors, at half this speed.
    heads = (part.flatten(0, 1) for part in (query, key.mT, value))
    mixed = [
        torch.addmm(mask[0, 0], q, k, alpha=q.shape[1] ** -0.5).softmax(1) @ v
        for q, k, v in zip(*heads, strict=True)
    ]
    return torch.stack(mixed).unflatten(0, query.shape[:2])


def _linear(layer: nn.Linear, tokens: Tensor, gelu: bool = False) -> Tensor:
    if tokens.device.type == "cpu" and _ONEDNN:
        # The fused kernel that torch.compile would pick, without the minutes of compiling.
        # On AMD processors it is also twice as fast as the MKL product behind nn.Linear.
        activation: tuple[str, list[float], str] = (
            ("gelu", [], "none") if gelu else ("none", [], "")
        )
        return torch.ops.mkldnn._linear_pointwise(tokens, layer.weight, layer.bias, *activation)
    return F.gelu(layer(tokens)) if gelu else layer(tokens)


ENCODERS: dict[str, type[Encoder]] = {"dinov2": DinoEncoder, "densenet": DenseNetEncoder}
