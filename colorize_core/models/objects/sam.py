"""SAM 2.1 in two halves: a costly encoder that runs once for a photo, and a quick mask decoder."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...imaging import lab
from ...imaging.contrast import stretch
from ...imaging.filters import Size, size_of
from ...imaging.masks import Place
from ...imaging.pictures import Photo
from .decoder import MaskDecoder

# The encoder attends within windows of this many pixels, so other sizes pay for padding.
_WINDOW = 224
_WINDOWS = (3, 4, 5)  # along the short side, each side of a square, and the longest
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def input_size(size: Size) -> Size:
    """Near the photo's shape, with 12 to 16 windows; 4 for a picture no larger than one."""
    if max(size) <= _WINDOW:
        return 2 * _WINDOW, 2 * _WINDOW
    short, square, longest = _WINDOWS
    across = min(round(short * max(size) / min(size)), longest)
    windows = (square, square) if across == short else (short, across)
    height, width = windows if size[0] <= size[1] else windows[::-1]
    return height * _WINDOW, width * _WINDOW


class ImageEncoder(nn.Module):
    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.network = sam.vision_encoder

    def forward(self, grey: Tensor) -> list[Tensor]:
        mean, deviation = (torch.tensor(each).view(1, 3, 1, 1) for each in (_MEAN, _DEVIATION))
        pixels = ((grey - mean) / deviation).to(next(self.parameters()).device)
        return [level.cpu() for level in self.network(pixels).fpn_hidden_states]


@dataclass(frozen=True, eq=False, repr=False)
class Segmenter:
    """`sam` stays on the CPU, so that a click never waits for a device that is busy with other work."""

    sam: Any
    encoder: ImageEncoder  # for whole photos: that of `sam`, or a copy on another device

    def with_own_encoder(self) -> "Segmenter":
        """One whose encoder may be moved to another device."""
        return replace(self, encoder=deepcopy(self.encoder))

    def embed(self, photo: Photo) -> "Embedding":
        return Embedding(self.sam, self.encoder, photo.lightness(input_size(photo.size)))


class Embedding:
    """One picture as the object model sees it."""

    @torch.no_grad()
    def __init__(self, sam: Any, encoder: ImageEncoder, lightness: Tensor) -> None:
        fine, middle, coarse = encoder(stretch(lightness))
        y, x = ((torch.arange(side) + 0.5) / side for side in size_of(coarse))
        grid = torch.stack(torch.meshgrid(x, y, indexing="xy"), 2)
        self._sam = sam
        details = [sam.mask_decoder.conv_s0(fine), sam.mask_decoder.conv_s1(middle)]
        unmasked = sam.no_memory_embedding + sam.prompt_encoder.no_mask_embed.weight
        self._decoder = MaskDecoder(
            sam.mask_decoder,
            coarse + unmasked.view(1, -1, 1, 1),
            sam.shared_image_embedding(grid[None]).permute(0, 3, 1, 2),
            details,
        )
        levels = coarse, F.avg_pool2d(details[1], 2)
        self._textures = [(x - x.mean((2, 3), keepdim=True))[0].flatten(1) for x in levels]
        self.grid = size_of(fine)  # the size of its masks

    @torch.no_grad()
    def masks(self, on: Sequence[Place], off: Sequence[Place] = ()) -> Tensor:
        """Logits (3, rows, columns): three readings of what holds the places `on` and none `off`."""
        prompts = self._sam.prompt_encoder
        points = torch.tensor([[[*on, *off]]]) * prompts.input_image_size - 0.5
        sparse, _ = prompts(points, torch.tensor([[[1] * len(on) + [0] * len(off)]]), None, None)
        return self._decoder(sparse[0, 0])

    def similarity(self, first: Tensor, second: Tensor) -> float:
        """Of the textures in two masks (rows, columns), up to 1."""
        shares = F.avg_pool2d(torch.stack([first, second]).float(), 4).flatten(1)
        means = (F.normalize(shares @ level.T) for level in self._textures)
        return sum(float(one @ other) for one, other in means) / len(self._textures)

    def close_up(self, part: Photo) -> tuple["Embedding", Tensor]:
        """A quick look at a small part of the photo, and that part's grey (1, 1, h, w)."""
        lightness = part.lightness((_WINDOW, _WINDOW))
        embedding = Embedding(self._sam, ImageEncoder(self._sam), lightness)
        return embedding, lab.lightness_to_grey(lightness)
