"""sRGB <-> CIE L*a*b* (D65, 2 degree observer) on (*, C, H, W) float tensors.

sRGB is in 0..1, L* in 0..100, and a*b* within about +-110.
"""

import torch
from torch import Tensor

_XYZ_FROM_RGB = torch.tensor(
    [
        [0.412453, 0.357580, 0.180423],
        [0.212671, 0.715160, 0.072169],
        [0.019334, 0.119193, 0.950227],
    ],
    dtype=torch.float64,
)
# With each row summing to one, every grey has a* = b* = 0 exactly.
_XYZ_FROM_RGB /= _XYZ_FROM_RGB.sum(1, keepdim=True)
LUMINANCE = _XYZ_FROM_RGB[1:2]
_RGB_FROM_XYZ = _XYZ_FROM_RGB.inverse()
_LAB_FROM_F = torch.tensor([[0, 116, 0], [500, -500, 0], [0, 200, -200]], dtype=torch.float64)
_F_FROM_LAB = _LAB_FROM_F.inverse()
_KNEE = 6 / 29
_SLOPE = 3 * _KNEE**2

# Each curve is a line joined to a power. They are written with min, max and clamp, since a
# comparison and `where` cost several times as much on a CPU.


def to_linear(srgb: Tensor) -> Tensor:
    """Undo the sRGB transfer curve."""
    curve = srgb.clamp(min=0.04045).add_(0.055).log2_().mul_(2.4).exp2_().mul_(1.055**-2.4)
    return curve.add_(srgb.clamp(max=0.04045).sub_(0.04045), alpha=1 / 12.92)


def from_linear(linear: Tensor) -> Tensor:
    """Apply the sRGB transfer curve."""
    curve = linear.clamp(min=0.0031308).log2_().mul_(1 / 2.4).exp2_().mul_(1.055).sub_(0.055)
    return torch.minimum(curve, linear * 12.92)


def _compress(xyz: Tensor) -> Tensor:
    """CIE's f(t), less its value at black."""
    root = xyz.clamp(min=_KNEE**3).log2_().mul_(1 / 3).exp2_().sub_(4 / 29)
    return torch.minimum(root, xyz * (1 / _SLOPE))


def _expand(f: Tensor) -> Tensor:
    knee = _KNEE - 4 / 29
    return f.clamp(min=knee).add_(4 / 29).pow_(3).add_(f.clamp(max=knee).sub_(knee), alpha=_SLOPE)


def _mix(matrix: Tensor, image: Tensor) -> Tensor:
    matrix = matrix.to(image.dtype).to(image.device)
    return (matrix @ image.flatten(-2)).unflatten(-1, image.shape[-2:])


def rgb_to_lab(rgb: Tensor) -> Tensor:
    return _mix(_LAB_FROM_F, _compress(_mix(_XYZ_FROM_RGB, to_linear(rgb))))


def lab_to_linear(lab: Tensor) -> Tensor:
    """Linear sRGB, outside 0..1 where the colour is out of gamut."""
    return _mix(_RGB_FROM_XYZ, _expand(_mix(_F_FROM_LAB, lab)))


def lab_to_rgb(lab: Tensor) -> Tensor:
    """sRGB with out-of-gamut channels clipped, which shifts lightness and hue."""
    return from_linear(lab_to_linear(lab).clamp(0, 1))


def fit_gamut(linear: Tensor, y: Tensor) -> Tensor:
    """Move out-of-gamut linear sRGB towards the grey of its luminance `y`, which keeps L*."""
    offset = linear - y
    up = (1 - y).div_(offset.amax(-3, keepdim=True).clamp_(min=1e-7))
    down = y / offset.amin(-3, keepdim=True).neg_().clamp_(min=1e-7)
    return torch.addcmul(y, offset, torch.minimum(up, down).clamp_(0, 1))


def _without_repeats(srgb: Tensor) -> Tensor:
    """One channel, if they are all the same."""
    first, *others = srgb.split(1, -3)
    return first if all(torch.equal(first, other) for other in others) else srgb


def _luminance_of(srgb: Tensor) -> Tensor:
    return to_linear(srgb) if srgb.shape[-3] == 1 else _mix(LUMINANCE, to_linear(srgb))


def grey_of(srgb: Tensor) -> Tensor:
    """The sRGB grey of the same lightness as a picture of one channel or three."""
    srgb = _without_repeats(srgb)
    return srgb if srgb.shape[-3] == 1 else from_linear(_luminance_of(srgb))


def lightness_to_grey(lightness: Tensor) -> Tensor:
    return from_linear(_expand(lightness / 116))


def luminance_to_lightness(y: Tensor) -> Tensor:
    return 116 * _compress(y)


def lightness_of(srgb: Tensor) -> Tensor:
    """L* of a grey (one channel) or RGB picture."""
    return luminance_to_lightness(_luminance_of(_without_repeats(srgb)))
