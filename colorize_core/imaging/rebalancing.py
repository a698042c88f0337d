"""Section 3.3 of the paper: average the colour within regions, then saturate it with a gamma.

It has a gradient in a*b*, so that a loss can be taken after it.
"""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..settings import RebalanceSettings
from .regions import Regions, find_regions

# Below this the gamma curve is a straight line, which keeps near-greys from taking on a tint.
_TOE = 12.0
_BLEND_GRID = 32


def rebalancer(lightness: Tensor, settings: RebalanceSettings) -> Callable[[Tensor], Tensor]:
    """What rebalances any a*b* (1, 2, h, w) of the photo with this L*. Both are on the CPU."""
    regions = None
    if settings.smoothing:
        regions = find_regions(lightness[0, 0].numpy(), int(settings.bands), int(settings.regions))

    def rebalanced(ab: Tensor) -> Tensor:
        if regions:
            ab = ab.lerp(soft_averages(ab, lightness, regions), settings.smoothing)
        return apply_gamma(ab, settings.gamma1, settings.gamma2)

    return rebalanced


def region_means(values: Tensor, regions: Regions) -> tuple[Tensor, Tensor]:
    """Steps 3 and 4. (C, H, W) to each region's mean (bands, regions, C) and pixel count."""
    shape, labels = regions.centres.shape[:2], torch.from_numpy(regions.labels).flatten()
    sizes = labels.bincount(minlength=shape[0] * shape[1])
    blank = values.new_zeros(len(sizes))
    sums = torch.stack([blank.scatter_add(0, labels, plane.flatten()) for plane in values], 1)
    return (sums / sizes.clamp(min=1)[:, None]).view(*shape, -1), sizes.view(shape)


def apply_gamma(ab: Tensor, gamma1: float, gamma2: float) -> Tensor:
    """Step 5: sign(c) * 128 * (|c| / 128) ** gamma, with a linear toe."""
    log_size = (ab.abs().clamp(min=_TOE) / 128).log()
    exponent = (gamma1 + gamma2) / 2 - 1 + ab.sign() * ((gamma1 - gamma2) / 2)
    return ab * (log_size * exponent).exp()


def soft_averages(ab: Tensor, lightness: Tensor, regions: Regions) -> Tensor:
    """Each pixel's region average, fading into the next region's so that no border shows."""
    means, sizes = region_means(ab[0], regions)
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
