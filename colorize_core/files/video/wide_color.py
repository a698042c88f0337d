"""HDR and wide-gamut video. The model sees an sRGB view, and the result keeps the original's light."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...imaging import lab

# The numbers of ITU-T H.273.
BT709, BT2020, _P3, _PQ, _HLG = 1, 9, 12, 16, 18
# Linear BT.709 to other primaries.
_FROM_709 = {
    BT2020: [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]],
    _P3: [[0.8225, 0.1775, 0.0], [0.0332, 0.9668, 0.0], [0.0171, 0.0724, 0.9105]],
}
_LUMINANCE = torch.tensor([[0.2126], [0.7152], [0.0722]])
# The curves of BT.2100, scaled so that the reference white of BT.2408 is 1.
_A, _B, _C, _HLG_WHITE = 0.17883277, 0.28466892, 0.55991073, 0.265
_M1, _M2, _C1, _C2, _C3, _PQ_WHITE = (
    0.1593017578125,
    78.84375,
    0.8359375,
    18.8515625,
    18.6875,
    0.0203,
)
_ROWS = 64


def _hlg_light(signal: Tensor) -> Tensor:
    light = torch.where(signal <= 0.5, signal**2 / 3, (((signal - _C) / _A).exp() + _B) / 12)
    return light / _HLG_WHITE


def _hlg_signal(light: Tensor) -> Tensor:
    light = light * _HLG_WHITE
    return torch.where(light <= 1 / 12, (3 * light).sqrt(), _A * (12 * light - _B).log() + _C)


def _pq_light(signal: Tensor) -> Tensor:
    root = signal ** (1 / _M2)
    return ((root - _C1).clamp(min=0) / (_C2 - _C3 * root)) ** (1 / _M1) / _PQ_WHITE


def _pq_signal(light: Tensor) -> Tensor:
    power = (light * _PQ_WHITE) ** _M1
    return ((_C1 + _C2 * power) / (1 + _C3 * power)) ** _M2


_HDR = {_HLG: (_hlg_light, _hlg_signal), _PQ: (_pq_light, _pq_signal)}


@dataclass(frozen=True)
class WideColor:
    """Its pictures are (H, W, 3) uint16."""

    primaries: int
    transfer: int

    @classmethod
    def of(cls, primaries: int, transfer: int) -> "WideColor | None":
        """None for ordinary video, which is near enough to sRGB."""
        return cls(primaries, transfer) if primaries in _FROM_709 or transfer in _HDR else None

    def view(self, original: np.ndarray) -> np.ndarray:
        def convert(signal: Tensor) -> Tensor:
            light = self._light(signal)
            if self.transfer in _HDR:  # keeps mid grey, and rolls the highlights off
                level = (light @ _LUMINANCE).clamp(min=1e-6)
                light = light * -torch.expm1(-1.2 * level) / level
            return lab.from_linear(light.clamp(0, 1))

        return _in_strips(convert, original)

    def restored(self, colorized: np.ndarray, original: np.ndarray) -> np.ndarray:
        """The colours of the `colorized` view, at the luminance of the original."""

        def convert(srgb: Tensor, signal: Tensor) -> Tensor:
            light = lab.to_linear(srgb) + 1e-6
            light = light * (self._light(signal) @ _LUMINANCE) / (light @ _LUMINANCE)
            return self._curves[1]((light @ self._matrix.T).clamp(min=0))

        return _in_strips(convert, colorized, original)

    def _light(self, signal: Tensor) -> Tensor:
        return self._curves[0](signal) @ self._matrix.inverse().T

    @property
    def _curves(self) -> tuple[Callable[[Tensor], Tensor], Callable[[Tensor], Tensor]]:
        return _HDR.get(self.transfer, (lab.to_linear, lab.from_linear))

    @property
    def _matrix(self) -> Tensor:
        return (
            torch.tensor(_FROM_709[self.primaries]) if self.primaries in _FROM_709 else torch.eye(3)
        )


def _in_strips(convert: Callable[..., Tensor], *pictures: np.ndarray) -> np.ndarray:
    result = np.empty_like(pictures[0])
    for top in range(0, len(result), _ROWS):
        strips = (
            torch.from_numpy(each[top : top + _ROWS] / np.float32(65535)) for each in pictures
        )
        result[top : top + _ROWS] = convert(*strips).clamp(0, 1).mul(65535).round().numpy()
    return result
