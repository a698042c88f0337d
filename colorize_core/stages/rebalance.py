"""Section 3.3 of the paper: average the colour within regions, then saturate it with a gamma."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.regions import Regions, find_regions, region_means
from ..prediction import ColorFrame, Prediction, Progress, no_progress
from ..settings import RebalanceSettings

# Below this the gamma curve is a straight line, which keeps near-greys from taking on a tint.
_TOE = 12.0
_BLEND_GRID = 32


def rebalance(
    prediction: Prediction,
    *,
    bands: int | None = None,
    regions: int | None = None,
    smoothing: float | None = None,
    gamma1: float | None = None,
    gamma2: float | None = None,
    progress: Progress = no_progress,
) -> Prediction:
    """Even out and saturate the colour. A setting left as None is the model's own.

    The photo is split into `bands` of lightness and each band into `regions`; each colour moves by
    `smoothing` to its region's average. `gamma1` then acts on positive a* and b*, `gamma2` on
    negative ones; below 1 they saturate.
    """
    settings = prediction.rebalance.updated(
        bands=bands, regions=regions, smoothing=smoothing, gamma1=gamma1, gamma2=gamma2
    )
    rebalanced = prediction.each(lambda color: rebalance_color(color, settings), progress)
    return replace(rebalanced, rebalance=settings)


def rebalance_color(color: ColorFrame, settings: RebalanceSettings) -> ColorFrame:
    if settings.smoothing:
        regions = find_regions(
            color.lightness[0, 0].numpy(), int(settings.bands), int(settings.regions)
        )
        lightness = color.lightness
        color = color.recolored(
            lambda ab: ab.lerp(soft_averages(ab, lightness, regions), settings.smoothing)
        )
    return color.recolored(lambda ab: apply_gamma(ab, settings.gamma1, settings.gamma2))


def apply_gamma(ab: Tensor, gamma1: float, gamma2: float) -> Tensor:
    """Step 5: sign(c) * 128 * (|c| / 128) ** gamma, with a linear toe."""
    log_size = (ab.abs().clamp(min=_TOE) / 128).log()
    exponent = (gamma1 + gamma2) / 2 - 1 + ab.sign() * ((gamma1 - gamma2) / 2)
    return ab * (log_size * exponent).exp()


def soft_averages(ab: Tensor, lightness: Tensor, regions: Regions) -> Tensor:
    """Each pixel's region average, fading into the next region's so that no border shows."""
    means, sizes = (torch.from_numpy(array) for array in region_means(ab[0].numpy(), regions))
    height, width = ab.shape[2:]
    # Within a band, blend the regions by nearness. That is smooth, so a coarse grid holds it.
    places = torch.cartesian_prod(
        *(torch.linspace(0, side - 1, _BLEND_GRID) for side in (height, width))
    )
    distances = torch.cdist(places[None], torch.from_numpy(regions.centres)).square_()
    spacing = height * width / sizes.shape[1]
    shares = (distances * (-6 / spacing) + sizes.log()[:, None]).softmax(2)
    by_band = (shares @ means).permute(2, 0, 1).unflatten(2, (_BLEND_GRID, -1))

    # Between bands, blend the two whose centres lie either side of the pixel's lightness.
    depth = np.interp(lightness[0, 0].numpy(), regions.band_centres, np.linspace(-1, 1, len(sizes)))
    y, x = torch.meshgrid(
        torch.linspace(-1, 1, height), torch.linspace(-1, 1, width), indexing="ij"
    )
    grid = torch.stack([x, y, torch.from_numpy(depth).float()], 2)[None, None]
    return F.grid_sample(by_band[None], grid, padding_mode="border", align_corners=True)[:, :, 0]
