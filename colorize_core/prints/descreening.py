"""Turns a halftone back into a photo for the network, which takes dots and ragged ink for cloth."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.filters import smoothstep
from ..imaging.pictures import Photo

# As shares of the screen's frequency: all below the first is kept, and nothing above the second.
_KEPT = (0.5, 0.9)
_BLUR = 0.45  # of the period
_PIXELS_PER_DOT = 2  # enough for all that is kept
_BLOCK, _STRIDE = 8, 2
# The calmest share of the picture shows the ink's grain, and this many times its power is taken off.
_CALM, _STRENGTH = 0.2, 2.5


def descreened(view: Photo, period: float) -> Photo:
    """`view` is grey, in floating point. The result is smaller, and runs from ink to paper."""
    grey = view.pixels[..., 0]
    ink, paper = np.quantile(grey[::3, ::3].numpy(), [0.002, 0.998]).tolist()
    scale = _PIXELS_PER_DOT / period
    sharp, soft = (
        torch.from_numpy(cv2.resize(each, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
        for each in (
            _low_passed(grey, period).numpy(),
            cv2.GaussianBlur(grey.numpy(), (0, 0), _BLUR * period),
        )
    )
    # Either alone misleads the network more often: one is too smooth in places, the other too rough.
    clean = (_without_grain(sharp[None, None])[0, 0] + soft) / 2
    return Photo(((clean - ink) / (paper - ink))[..., None])


def _low_passed(grey: Tensor, period: float) -> Tensor:
    """A blur that is strong enough to hide the dots would also soften what lies between them."""
    (height, width), margin = grey.shape, round(3 * period)
    rows, columns = (cv2.getOptimalDFTSize(side + 2 * margin) for side in grey.shape)
    sides = margin, columns - width - margin, margin, rows - height - margin
    spectrum = torch.fft.rfft2(F.pad(grey[None], sides, "reflect")[0])
    frequency = torch.fft.fftfreq(rows)[:, None].hypot(torch.fft.rfftfreq(columns)) * period
    kept = torch.fft.irfft2(spectrum * (1 - smoothstep(frequency, *_KEPT)), (rows, columns))
    return kept[margin : margin + height, margin : margin + width].contiguous()


def _without_grain(grey: Tensor) -> Tensor:
    """A Wiener filter on overlapping DCT blocks, which leaves fur and foliage their texture."""
    waves = torch.from_numpy(cv2.dct(np.eye(_BLOCK, dtype="f4"), flags=cv2.DCT_ROWS)).T
    basis = torch.einsum("ai,bj->abij", waves, waves).reshape(-1, 1, _BLOCK, _BLOCK)
    blocks = F.conv2d(F.pad(grey, (_BLOCK, _BLOCK + 1) * 2, "reflect"), basis, stride=_STRIDE)
    power = F.avg_pool2d(blocks.square(), 5, 1, 2, count_include_pad=False)
    grain = power[0, :, ::2, ::2].flatten(1).quantile(_CALM, dim=1)
    # The longest waves hold the picture even where it is calm, so the middle ones speak for them.
    cycles = torch.arange(_BLOCK)[:, None].float().hypot(torch.arange(_BLOCK).float()).flatten()
    grain = grain.minimum(1.3 * grain[(cycles > 2.5) & (cycles < 4.3)].median())
    gain = (1 - _STRENGTH * grain[:, None, None] / power.clamp(min=1e-12)).relu_()
    gain[:, 0] = 1
    summed = F.conv_transpose2d(blocks * gain, basis, stride=_STRIDE) * (_STRIDE / _BLOCK) ** 2
    return summed[..., _BLOCK : _BLOCK + grey.shape[2], _BLOCK : _BLOCK + grey.shape[3]]
