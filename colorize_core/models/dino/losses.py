"""What the decoder is trained to lower."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging import bins, kernel
from ...imaging.upsampling import Upsampler
from ..batch import Batch, rarity
from ..decoder import Blend
from .decoder import DinoDecoder, Outputs

_STYLE_NOISE = 0.6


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

    return {
        "entropy": (entropy * rarity(middle, rare_weight)).mean(),
        "mean": 0.06 * _robust((mean - middle).flatten(2).mT),
        "style": 0.1 * F.mse_loss(usual_style, style),
        **_pixel_losses(outputs, mean.detach(), middle, batch),
    }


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
