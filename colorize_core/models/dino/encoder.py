"""DINOv2, frozen: the normed tokens of three blocks, side by side."""

from functools import lru_cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...imaging.filters import Size, size_of
from ...prediction import Features
from ..encoder import Encoder, EncoderSpec, Normalisation
from .products import Linear, attend, int8_linear, linear

SMALL = EncoderSpec(
    "vit_small_patch14_dinov2.lvd142m", "4610ca143709d58a633b6397a74412c2c3842454", 14, 1152, 768
)
BASE = EncoderSpec(
    "vit_base_patch14_dinov2.lvd142m", "4685c99dabffe5affac90bd99dbffd25801ae58d", 14, 2304, 1536
)
_TAPS = (6, 9, 12)
_TRAINED_GRID = 37


class DinoEncoder(Encoder):
    def __init__(self, spec: EncoderSpec, normalisation: Normalisation) -> None:
        super().__init__(spec, normalisation)
        vit = self._pretrained()
        self.patches = self._one_channel(vit.patch_embed.proj)
        self.blocks, self.norm = vit.blocks, vit.norm
        self.class_token = nn.Parameter(vit.cls_token.detach() + vit.pos_embed.detach()[:, :1])
        # Not a parameter, so that it stays on the CPU: MPS has no antialiased bicubic.
        grid = vit.pos_embed.detach()[:, 1:].unflatten(1, (_TRAINED_GRID, -1)).permute(0, 3, 1, 2)
        self._positions = grid.clone()

    @staticmethod
    def input_size(size: Size, scale: float = 1.0) -> Size:
        height, width = size
        aspect = min(max(height, width) / min(height, width), 8)
        # 255 cells and the class token fill attention's blocks exactly. A panorama gets more
        # cells, so that its short side stays as long as an ordinary photo's.
        cells = 255 * scale**2 * max(1, aspect / 1.8)
        short = min(round((cells / aspect) ** 0.5), int(cells**0.5))
        long = int(cells // short)
        return (14 * short, 14 * long) if height <= width else (14 * long, 14 * short)

    def forward(self, lightness: Tensor) -> Features:
        cells = self.patches(self._normalise(lightness))
        grid = size_of(cells)
        positions = _resized(self._positions, grid)
        tokens = (cells + positions.to(cells)).flatten(2).mT
        tokens = torch.cat([self.class_token.expand(len(tokens), -1, -1), tokens], 1)
        count = tokens.shape[1]
        # On CPUs, attention over an odd number of tokens runs at under half the speed.
        tokens = F.pad(tokens, (0, 0, 0, -count % 32))
        mask = tokens.new_zeros(1, 1, 1, tokens.shape[1])
        mask[..., count:] = -1e4
        taps = []
        for number, block in enumerate(self.blocks, 1):
            # In 8 bits, the first block would do more harm than all the others together.
            product = linear if self.exact or number == 1 else int8_linear
            tokens = _block(block, tokens, mask, product)
            if number in _TAPS:
                taps.append(self.norm(tokens[:, :count]))
        last = taps[-1].float()
        cells = torch.cat(taps, 2)[:, 1:].unflatten(1, grid).permute(0, 3, 1, 2)
        return Features(cells, torch.cat([last[:, 0], last[:, 1:].mean(1)], 1))


def _block(block: Any, tokens: Tensor, mask: Tensor, product: Linear) -> Tensor:
    """timm's block, with a mask and fewer passes over memory."""
    qkv = product(block.attn.qkv, block.norm1(tokens), False)
    query, key, value = qkv.unflatten(2, (3, block.attn.num_heads, -1)).permute(2, 0, 3, 1, 4)
    mixed = attend(query, key, value, mask).transpose(1, 2).flatten(2)
    tokens = tokens.addcmul_(product(block.attn.proj, mixed, False), block.ls1.gamma)
    hidden = product(block.mlp.fc1, block.norm2(tokens), True)
    return tokens.addcmul_(product(block.mlp.fc2, hidden, False), block.ls2.gamma)


@lru_cache(8)
def _resized(positions: Tensor, grid: Size) -> Tensor:
    with torch.inference_mode(False):  # so that the cached tensor serves training too
        return F.interpolate(positions, grid, mode="bicubic", antialias=True)
