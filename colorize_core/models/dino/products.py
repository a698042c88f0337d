"""The encoder's matrix products, which are nearly all of its time.

Two use oneDNN through torch's private operators. Without those, the public ones give the result.
"""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import cv2
import torch
import torch.nn.functional as F
from torch import Tensor, nn

# A layer, its input (B, N, C), and whether a GELU follows.
Linear = Callable[[nn.Linear, Tensor, bool], Tensor]

_AVX = torch.backends.cpu.get_cpu_capability().startswith("AVX")
_FUSED = _AVX and hasattr(torch.ops.mkldnn, "_linear_pointwise")
_INT8 = _AVX and hasattr(torch.ops.onednn, "qlinear_pointwise")
# Without VNNI, x86 adds pairs of products in 16 bits, which weights of 7 bits cannot overflow.
_WEIGHT_LEVELS = 63
_PACKED: WeakKeyDictionary[nn.Linear, tuple[Tensor, ...]] = WeakKeyDictionary()


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    if query.dtype != torch.bfloat16 or query.device.type != "cpu":
        return F.scaled_dot_product_attention(query, key, value, mask)
    # The fused CPU kernel multiplies in float32 on many processors, at half this speed.
    # Centring the keys changes no weight, and leaves smaller logits to be rounded.
    heads = (part.flatten(0, 1) for part in (query, (key - key.mean(2, True)).mT, value))
    mixed = [
        torch.addmm(mask[0, 0], q, k, alpha=q.shape[1] ** -0.5).softmax(1) @ v
        for q, k, v in zip(*heads, strict=True)
    ]
    return torch.stack(mixed).unflatten(0, query.shape[:2])


def linear(layer: nn.Linear, tokens: Tensor, gelu: bool) -> Tensor:
    if tokens.device.type == "cpu" and _FUSED:
        # The fused kernel that torch.compile would pick, without the minutes of compiling.
        # On AMD processors with AVX-512 it is also twice as fast as the MKL product behind nn.Linear.
        activation: tuple[str, list[float], str] = (
            ("gelu", [], "none") if gelu else ("none", [], "")
        )
        return torch.ops.mkldnn._linear_pointwise(tokens, layer.weight, layer.bias, *activation)
    return F.gelu(layer(tokens)) if gelu else layer(tokens)


def int8_linear(layer: nn.Linear, tokens: Tensor, gelu: bool) -> Tensor:
    """On an x86 CPU, a product in 8 bits, with a scale for each token and each output.

    It is twice as fast as float32 or bfloat16, and moves its features less than faint grain does.
    """
    if not (_INT8 and tokens.device.type == "cpu"):
        return linear(layer, tokens, gelu)
    if layer not in _PACKED:
        _PACKED[layer] = _packed(layer.weight.float())
    rows = tokens.flatten(0, 1).float()
    step = torch.maximum(-rows.amin(1, True), rows.amax(1, True)).clamp_(min=1e-9) / 127
    # OpenCV rounds to bytes five times as fast as torch.
    levels = torch.from_numpy(cv2.convertScaleAbs((rows * step.reciprocal()).numpy(), beta=128))
    result = torch.ops.onednn.qlinear_pointwise(
        levels, 1.0, 128, *_PACKED[layer], None, 1.0, 0, tokens.dtype, "none", [], ""
    )
    result = torch.addcmul(layer.bias, result, step.to(result), out=result)
    result = result.view(*tokens.shape[:2], -1)
    return torch.ops.aten.gelu_(result) if gelu else result


def _packed(weight: Tensor) -> tuple[Tensor, ...]:
    step = weight.abs().amax(1).clamp(min=1e-9) / _WEIGHT_LEVELS
    levels = (weight / step[:, None]).round().to(torch.int8)
    return torch.ops.onednn.qlinear_prepack(levels, None), step, torch.zeros_like(step).long()
