"""SAM's mask decoder for one picture, in under half the time that transformers takes on a CPU.

A click asks for several masks. There are few tokens and many cells, so attention folds the cells'
projections into the tokens; and the transposed convolutions are plain products, channels last.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.filters import size_of

_MASKS = slice(3, 6)  # among the tokens; before them are two scores and the mask for a clear prompt


class MaskDecoder:
    def __init__(
        self, decoder: Any, cells: Tensor, positions: Tensor, details: list[Tensor]
    ) -> None:
        """`decoder` is transformers'. All else is (1, C, h, w), with `details` the finest first."""
        self._decoder, self._grid = decoder, size_of(cells)
        self._cells, self._positions = (x[0].flatten(1).T.contiguous() for x in (cells, positions))
        self._steps = []
        for depth, step in enumerate((decoder.upscale_conv1, decoder.upscale_conv2), 1):
            # Each cell's quarters, and theirs, lie side by side.
            detail = details[-depth][0] + step.bias[:, None, None]
            detail = detail.unflatten(2, (-1, *[2] * depth)).unflatten(1, (-1, *[2] * depth))
            axes = [axis for first in range(1, depth + 2) for axis in (first, first + depth + 1)]
            weight = step.weight.permute(0, 2, 3, 1).flatten(1)
            self._steps.append((detail.permute(*axes, 0).reshape(-1, weight.shape[1]), weight))

    def __call__(self, prompts: Tensor) -> Tensor:
        """Logits (3, 4 * h, 4 * w) for the embedded `prompts` (count, C)."""
        decoder = self._decoder
        own = decoder.obj_score_token, decoder.iou_token, decoder.mask_tokens
        tokens, cells = self._mixed(torch.cat([*(each.weight for each in own), prompts]))
        heads = zip(decoder.output_hypernetworks_mlps[1:], tokens[_MASKS], strict=True)
        filters = torch.stack([head(token) for head, token in heads])

        (middle, first), (fine, second), norm = *self._steps, decoder.upscale_layer_norm
        cells = middle.addmm(cells, first).view(-1, len(second))
        cells = F.gelu(F.layer_norm(cells, cells.shape[1:], norm.weight, norm.bias, norm.eps))
        logits = filters @ F.gelu(fine.addmm(cells, second)).view(-1, filters.shape[1]).T
        logits = logits.view(-1, *self._grid, 2, 2, 2, 2).permute(0, 1, 3, 5, 2, 4, 6)
        return logits.flatten(4).flatten(1, 3)

    def _mixed(self, asked: Tensor) -> tuple[Tensor, Tensor]:
        """The two-way transformer: tokens (count, C) and cells (h * w, C) that know of each other."""
        transformer, tokens, cells = self._decoder.transformer, asked, self._cells
        for number, layer in enumerate(transformer.layers):
            placed = (tokens + asked if number else tokens)[None, None]
            mixed = layer.self_attn(placed, placed, tokens[None, None])[0][0, 0]
            tokens, keys = (
                layer.layer_norm1(tokens + mixed if number else mixed),
                cells + self._positions,
            )
            read = _read(layer.cross_attn_token_to_image, tokens + asked, keys, cells)
            tokens = layer.layer_norm2(tokens + read)
            tokens = layer.layer_norm3(tokens + layer.mlp(tokens))
            cells = _written(layer.cross_attn_image_to_token, tokens + asked, tokens, keys, cells)
            cells = layer.layer_norm4(cells)
        keys = cells + self._positions
        read = _read(transformer.final_attn_token_to_image, tokens + asked, keys, cells)
        return transformer.layer_norm_final_attn(tokens + read), cells


def _read(attention: Any, queries: Tensor, keys: Tensor, cells: Tensor) -> Tensor:
    """What the tokens' attention takes from the cells."""
    queries = _by_head(attention, attention.q_proj(queries).T).mT * attention.scaling
    shares = (queries @ _by_head(attention, attention.k_proj.weight) @ keys.T).softmax(2)
    values = shares @ cells @ _by_head(attention, attention.v_proj.weight).mT
    return attention.o_proj(values.transpose(0, 1).flatten(1) + attention.v_proj.bias)


def _written(
    attention: Any, keys: Tensor, tokens: Tensor, queries: Tensor, cells: Tensor
) -> Tensor:
    """The cells, with what their attention takes from the tokens."""
    keys = _by_head(attention, attention.k_proj(keys).T).mT * attention.scaling
    scores = keys @ _by_head(attention, attention.q_proj.weight) @ queries.T
    scores += keys @ _by_head(attention, attention.q_proj.bias[:, None])
    values = _by_head(attention, attention.v_proj(tokens).T).mT
    # Each head's shares sum to one, so the heads can carry the bias between them.
    values = values @ _by_head(attention, attention.o_proj.weight.T)
    values += attention.o_proj.bias / len(values)
    return cells.addmm(scores.softmax(1).flatten(0, 1).T, values.flatten(0, 1))


def _by_head(attention: Any, rows: Tensor) -> Tensor:
    return rows.unflatten(0, (attention.num_attention_heads, -1))
