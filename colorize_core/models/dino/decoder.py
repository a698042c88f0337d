"""The decoder: a distribution over colours for each place, an embedding, and upsampling weights."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...imaging.bins import CENTRES
from ...prediction import Features
from ..decoder import Blend, Decoder, Standardise
from .masks import MaskHead, Masks


class Outputs(NamedTuple):
    """What the decoder says of each place: a quarter of a cell (7 x 7 pixels of its input)."""

    logits: Tensor  # (B, h, w, bins)
    embedding: Tensor  # (B, 12, h, w): close where two places share their colour
    edges: Tensor  # (B, 5, h, w), for the Upsampler
    masks: Masks | None

    def cpu(self) -> "Outputs":
        masks = self.masks and Masks(*(part.cpu() for part in self.masks))
        return Outputs(self.logits.cpu(), self.embedding.cpu(), self.edges.cpu(), masks)


class DinoDecoder(Decoder):
    """A small transformer on the encoder's cells, then convolutions at twice their resolution.

    It is told each photo's `style`, two standard scores: how varied its colours are, and how far
    its greyest parts are from grey. Training gives it the true ones, with noise; so afterwards it
    can be asked for a varied picture without a cast, instead of the average of all pictures.
    """

    _FINE = 64

    def __init__(
        self,
        channels: int,
        summary_channels: int,
        heads: Iterable[str],
        width: int,
        depth: int,
        mask_size: int,
    ) -> None:
        fine = self._FINE
        super().__init__(
            Standardise(channels),
            heads,
            lambda: nn.Sequential(nn.Linear(fine, 96), nn.ReLU(), nn.Linear(96, len(CENTRES))),
        )
        self.standardise_summary = Standardise(summary_channels)
        self.usual_style = nn.Linear(summary_channels, 2)
        self.from_cells = nn.Linear(channels, width)
        self.from_guide = nn.Linear(64, width)
        self.from_summary = nn.Linear(summary_channels, width)
        self.from_style = nn.Sequential(nn.Linear(2, 32), nn.SiLU(), nn.Linear(32, width))
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(depth)))
        self.split = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * fine))
        self.fine_guide = nn.Linear(16, 16)
        self.refine = nn.Sequential(
            nn.Conv2d(fine + 32, fine, 3, padding=1), nn.ReLU(), nn.Conv2d(fine, fine, 1)
        )
        self.extras = nn.Linear(fine, 12 + 5)
        self.masks = MaskHead(channels, width, fine, mask_size) if mask_size else None
        for layer in self.usual_style, self.extras:
            nn.init.normal_(layer.weight, std=0.005)
            nn.init.zeros_(layer.bias)

    def fit_inputs(self, cells: Tensor, summaries: Tensor) -> None:
        super().fit_inputs(cells, summaries)
        self.standardise_summary.fit(summaries)

    def style_of(self, summary: Tensor) -> Tensor:
        """The style (B, 2) that photos like these tend to have."""
        return self.usual_style(self.standardise_summary(summary)).float()

    def forward(self, features: Features, blend: Blend, guide: Tensor, style: Tensor) -> Outputs:
        """`guide` is the encoder's input at 8 x 8 pixels a cell."""
        cells = self.standardise(self.inputs(features))
        tokens = self.from_cells(cells) + self.from_guide(_patches(guide * 4 - 2, 8))
        whole = self.from_summary(self.standardise_summary(features.summary)) * 0.3
        tokens = self.blocks(tokens + (whole + self.from_style(style))[:, None, None])

        halves = self.split(tokens).unflatten(3, (2, 2, -1))
        fine = halves.transpose(2, 3).flatten(3, 4).flatten(1, 2)
        pixels = _patches(guide, 4)
        level = pixels.mean(3, keepdim=True)
        # Bumps along the lightness axis let one convolution compare neighbours' lightness.
        bumps = (1 - (level * 15 - torch.arange(16, device=guide.device)).abs() / 2).relu()
        texture = self.fine_guide((pixels - level) * 8).relu()
        stacked = torch.cat([fine, texture, bumps.to(fine.dtype)], 3).permute(0, 3, 1, 2)
        fine = fine + self.refine(stacked).permute(0, 2, 3, 1)

        extras = self.extras(fine).float().permute(0, 3, 1, 2).contiguous()
        embedding, key, edges = extras.split([12, 1, 4], 1)
        key = level.permute(0, 3, 1, 2) + 0.1 * key
        edges = torch.cat([key, edges.clamp(-4, 4)], 1)
        masks = self.masks(cells, tokens, fine, level) if self.masks else None
        return Outputs(self._blend(fine, blend), embedding, edges, masks)


class _Block(nn.Module):
    """Attention to an 8 x 8 digest of the photo, so that its cost grows only with the photo."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.query, self.key_value = nn.Linear(width, 128), nn.Linear(width, 256)
        self.out = nn.Linear(128, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        """(B, rows, columns, width) in and out."""
        normed = self.norm(tokens)
        digest = F.interpolate(normed.permute(0, 3, 1, 2), (8, 8), mode="bilinear").flatten(2).mT
        query = self.query(normed).flatten(1, 2).unflatten(2, (2, 64)).transpose(1, 2)
        key, value = self.key_value(digest).unflatten(2, (2, 2, 64)).permute(2, 0, 3, 1, 4)
        mixed = (query @ (key.mT / 8)).softmax(3) @ value
        tokens = tokens + self.out(mixed.transpose(1, 2).flatten(2)).view_as(tokens)
        return tokens + self.mlp(tokens)


def _patches(image: Tensor, side: int) -> Tensor:
    """(B, 1, H, W) to (B, H / side, W / side, side * side)."""
    return F.pixel_unshuffle(image, side).permute(0, 2, 3, 1)
