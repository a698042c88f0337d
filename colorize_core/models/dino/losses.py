"""What the decoder is trained to lower."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging import bins, kernel
from ...imaging.filters import smoothstep
from ...imaging.upsampling import Upsampler
from ..batch import Batch, rarity
from ..decoder import Blend
from .decoder import DinoDecoder, Outputs
from .masks import Masks

_STYLE_NOISE = 0.6
_ANCHORS = 40  # in each photo


def losses(
    decoder: DinoDecoder, blend: Blend, batch: Batch, rare_weight: float
) -> dict[str, Tensor]:
    """Cross-entropy over the bins, the mean's error, and the errors left by upsampling and by hints."""
    style = style_of(batch)
    # Drawn by photo, so that it does not depend on how processes share the batch.
    noise = torch.randn(4096, 2, device=style.device)[batch.numbers % 4096]
    told = style + _STYLE_NOISE * noise * decoder.training
    with batch.mixed_precision():
        outputs = decoder(batch.features, blend, batch.seen, told)
        usual_style = decoder.style_of(batch.features.summary)

    # The middle of a place, since its mean would teach blends that no object has.
    middle = F.avg_pool2d(batch.ab[..., 1:, 1:], 2, 4)
    targets, shares = bins.share_out(middle.permute(0, 2, 3, 1))
    log_probabilities = outputs.logits.log_softmax(3)
    entropy = -(log_probabilities.gather(3, targets) * shares).sum(3)
    mean = (log_probabilities.exp() @ bins.CENTRES.to(middle.device)).permute(0, 3, 1, 2)

    parts = {
        "entropy": (entropy * rarity(middle, rare_weight)).mean(),
        "mean": 0.06 * _robust((mean - middle).flatten(2).mT),
        "style": 0.1 * F.mse_loss(usual_style, style),
        **_pixel_losses(outputs, mean.detach(), middle, batch),
    }
    if outputs.masks:
        parts["masks"] = _mask_loss(outputs.masks, middle, mean.detach(), batch)
    return parts


def _pixel_losses(
    outputs: Outputs, mean: Tensor, middle: Tensor, batch: Batch
) -> dict[str, Tensor]:
    """Trains the upsampler and the hint embedding, on one pixel in each place of half the photos."""
    some = slice(0, None, 2)
    row, column = torch.randint(4, (2,)).tolist()
    upsampler = Upsampler.sample(outputs.edges[some], batch.seen[some], row, column)
    seen, true = (image[some, :, row::4, column::4] for image in (batch.seen, batch.ab))
    residual = (true - upsampler.colors(mean[some])).flatten(2).mT
    # Upsampling the true colours as well teaches edges that hold for vivid colour too.
    blur = (true - upsampler.colors(middle[some])).flatten(2).mT

    points = kernel.coordinates(upsampler.values(outputs.embedding[some]), seen)
    order = torch.randperm(points.shape[1], device=points.device)
    hinted, asked = order[: int(2 ** (1 + 5.7 * torch.rand(()).item()))], order[-320:]
    missing = residual.detach()
    left = missing[:, asked] - kernel.regress(
        points[:, asked], points[:, hinted], missing[:, hinted]
    )
    return {"edges": 0.04 * (_robust(residual) + _robust(blur)), "hints": 0.15 * _robust(left)}


def _mask_loss(masks: Masks, true: Tensor, mean: Tensor, batch: Batch) -> Tensor:
    """Teaches the masks of places that were more vivid than predicted: those of the same hue."""
    height, width = true.shape[2:]
    true, mean = true.flatten(2).mT, mean.flatten(2).mT
    # Without the light's colour, or a whole room would be one object.
    true = true - (true - mean).median(1, keepdim=True).values
    chroma = true.norm(dim=2) + 1e-3
    surprise = smoothstep(chroma, 10, 24) * smoothstep((true - mean).norm(dim=2), 9, 26)
    # Drawn by photo, as the style's noise is. The root keeps one wall from taking every anchor.
    chance = torch.rand(64, height * width, device=true.device)[batch.numbers % 64]
    anchors = (chance.log() / (surprise + 1e-6)).topk(_ANCHORS).indices
    weight = surprise.gather(1, anchors) * (surprise.sum(1, keepdim=True) / _ANCHORS).clamp(max=1)

    hue = true / chroma[..., None]
    alike = smoothstep(hue.take_along_dim(anchors[..., None], 1) @ hue.mT, 0.8, 0.94)
    # Shade and highlights lower an object's chroma, but keep its hue.
    target = alike * smoothstep(chroma[:, None] / chroma.gather(1, anchors)[..., None], 0.2, 0.5)
    rows, columns = (torch.arange(side, device=true.device).float() for side in (height, width))
    position = torch.cartesian_prod(rows, columns) / (height * width) ** 0.5
    near = 1 / (1 + (torch.cdist(position, position) / 0.25).square())
    # Black and white show no hue, so they say little of which object they lie on.
    level = F.avg_pool2d(batch.seen, 4).flatten(2)
    shows = 0.2 + 0.8 * smoothstep(level, 0.04, 0.2) * (1 - smoothstep(level, 0.9, 1))
    weights = weight[..., None] * near[anchors] * shows
    return 6 * F.binary_cross_entropy_with_logits(masks.logits(anchors), target, weights)


def style_of(batch: Batch) -> Tensor:
    """Standard scores (B, 2) of each photo's spread of colour and of the chroma of its greyest tenth."""
    ab, seen = batch.ab[..., ::4, ::4].flatten(2), batch.seen[..., ::4, ::4].flatten(1)
    spread = ab.var(2).sum(1).sqrt()
    # Black and white are grey whatever the light, so they say nothing of a cast.
    chroma = ab.square().sum(1).sqrt().masked_fill((seen < 0.2) | (seen > 0.92), torch.nan)
    floor = chroma.nanquantile(0.1, dim=1).nan_to_num(0)
    return torch.stack([((spread + 1).log() - 2.65) / 0.45, ((floor + 1).log() - 1.5) / 0.75], 1)


def _robust(error: Tensor) -> Tensor:
    """Squared for errors up to about 12 units, and linear beyond."""
    return (error.square().sum(2) + 144).sqrt().mean() - 12
