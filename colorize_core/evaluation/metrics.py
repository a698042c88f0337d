"""Scores colorized photos against their true colours."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np
import torch

from ..imaging import lab


@dataclass(frozen=True)
class PhotoScore:
    psnr: float
    ssim: float
    histogram: float
    de00: float
    color: float
    true_color: float
    spread: float
    true_spread: float
    match: float
    fine: float
    shift_a: float
    shift_b: float
    tint: float
    light: float
    palettes: np.ndarray  # (2, hues, strengths): the result's and the truth's


def to_lab(rgb: np.ndarray) -> np.ndarray:
    """HWC uint8 or uint16 to HWC Lab."""
    scaled = torch.from_numpy(rgb.astype(np.float32) / np.iinfo(rgb.dtype).max)
    return lab.rgb_to_lab(scaled.permute(2, 0, 1)).permute(1, 2, 0).numpy()


def to_rgb(pixels: np.ndarray) -> np.ndarray:
    """HWC Lab to HWC floats in 0..255."""
    return lab.lab_to_rgb(torch.from_numpy(pixels).permute(2, 0, 1)).permute(1, 2, 0).numpy() * 255


def grey_version(rgb: np.ndarray) -> np.ndarray:
    """The photo's L* as HW uint8."""
    return to_rgb(to_lab(rgb) * np.array([1, 0, 0], np.float32))[..., 1].round().astype(np.uint8)


def score_photo(truth: np.ndarray, result: np.ndarray) -> PhotoScore:
    """Both are HWC RGB. The result's a*b* goes on the true L*, so that only colour is judged."""
    want, made = to_lab(truth[::2, ::2]), to_lab(result[::2, ::2])
    got = np.dstack([want[..., 0], made[..., 1:]])
    want_rgb, got_rgb = to_rgb(want), to_rgb(got)
    want_ab, got_ab = (image[..., 1:].reshape(-1, 2).astype(np.float64) for image in (want, got))
    shift = got_ab.mean(0) - want_ab.mean(0)
    return PhotoScore(
        psnr=10 * np.log10(255**2 / max(np.square(want_rgb - got_rgb).mean(), 1e-3)),
        ssim=ssim(want_rgb, got_rgb),
        histogram=np.minimum(histograms(want_rgb), histograms(got_rgb)).sum(1).mean(),
        de00=ciede2000(want, got).mean(),
        color=colorfulness(got_rgb),
        true_color=colorfulness(want_rgb),
        spread=np.hypot(*got_ab.std(0)),
        true_spread=np.hypot(*want_ab.std(0)),
        match=_correlation(got_ab - got_ab.mean(0), want_ab - want_ab.mean(0)),
        fine=_correlation(_small_things(got[..., 1:]), _small_things(want[..., 1:])),
        shift_a=shift[0],
        shift_b=shift[1],
        tint=np.hypot(*shift),
        light=np.abs(made[..., 0] - want[..., 0]).mean(),
        palettes=np.stack([palette(got_ab), palette(want_ab)]),
    )


def summarise(scores: Sequence[PhotoScore]) -> dict[str, float]:
    """A set's figures; docs/evaluation.md defines them."""
    mean = PhotoScore(
        *(np.mean([getattr(s, f.name) for s in scores], 0) for f in fields(PhotoScore))
    )
    figures = {
        "psnr": mean.psnr,
        "ssim": mean.ssim,
        "histogram": mean.histogram,
        "de00": mean.de00,
        "colour": mean.color / max(mean.true_color, 1e-6),
        "spread": mean.spread / max(mean.true_spread, 1e-6),
        "match": mean.match,
        "fine": mean.fine,
        "palette": mean.palettes.min(0).sum() / max(mean.palettes.sum((1, 2)).max(), 1e-6),
        "cast": float(np.hypot(mean.shift_a, mean.shift_b)),
        "tint": mean.tint,
        "light": mean.light,
    }
    return {"photos": len(scores)} | {
        name: round(float(value), 3) for name, value in figures.items()
    }


def palette(ab: np.ndarray) -> np.ndarray:
    """The mean chroma of colours (N, 2), shared out over 12 hues and 4 strengths."""
    chroma, hue = np.linalg.norm(ab, axis=1), np.arctan2(ab[:, 1], ab[:, 0])
    edges = np.radians(np.arange(-180, 181, 30)), (4, 12, 24, 40, 200)
    return np.histogram2d(hue, chroma, edges, weights=chroma / len(ab))[0]


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sum(first * second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))


def _small_things(ab: np.ndarray) -> np.ndarray:
    """What a blur over 2% of the side takes away."""
    ab, sigma = np.ascontiguousarray(ab), 0.02 * (ab.shape[0] * ab.shape[1]) ** 0.5
    return ab - cv2.GaussianBlur(ab, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)


def histograms(rgb: np.ndarray) -> np.ndarray:
    """(3, 64): the share of pixels in each bin of each channel."""
    bins = (rgb.reshape(-1, 3).T.round() // 4).astype(int).clip(0, 63)
    return np.stack([np.bincount(channel, minlength=64) for channel in bins]) / bins.shape[1]


def colorfulness(rgb: np.ndarray) -> float:
    """Hasler and Suesstrunk, 2003."""
    red, green, blue = np.moveaxis(rgb, -1, 0)
    opponents = np.stack([red - green, (red + green) / 2 - blue]).reshape(2, -1)
    return float(np.linalg.norm(opponents.std(1)) + 0.3 * np.linalg.norm(opponents.mean(1)))


def ssim(first: np.ndarray, second: np.ndarray) -> float:
    """The paper's equation 3 in Gaussian windows, as in Wang et al. 2004, on 0..255."""

    def mean(image: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(np.ascontiguousarray(image), (11, 11), 1.5)

    x, y = mean(first), mean(second)
    variances = mean(first * first + second * second) - x * x - y * y
    covariance = mean(first * second) - x * y
    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    return float(
        np.mean(
            (2 * x * y + c1) * (2 * covariance + c2) / ((x * x + y * y + c1) * (variances + c2))
        )
    )


def ciede2000(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The CIEDE2000 difference of two (..., 3) Lab arrays."""

    def vividness(chroma: np.ndarray) -> np.ndarray:
        return np.sqrt(chroma**7 / (chroma**7 + 25.0**7))

    lightness, a, b = np.moveaxis(np.stack([first, second]).astype(np.float64), -1, 0)
    a = a * (1.5 - vividness(np.hypot(a, b).mean(0)) / 2)
    chroma, hue = np.hypot(a, b), np.arctan2(b, a)
    turn = (hue[1] - hue[0] + np.pi) % (2 * np.pi) - np.pi
    h, c = (hue[0] + turn / 2) % (2 * np.pi), chroma.mean(0)
    from_middle = (lightness.mean(0) - 50) ** 2

    waves = (-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.20, 4, -63)
    t = 1 + sum(size * np.cos(rate * h + np.radians(phase)) for size, rate, phase in waves)
    dl = (lightness[1] - lightness[0]) / (1 + 0.015 * from_middle / np.sqrt(20 + from_middle))
    dc = (chroma[1] - chroma[0]) / (1 + 0.045 * c)
    dh = 2 * np.sqrt(chroma.prod(0)) * np.sin(turn / 2) / (1 + 0.015 * c * t)
    rotation = (
        -2 * vividness(c) * np.sin(np.radians(60) * np.exp(-(((np.degrees(h) - 275) / 25) ** 2)))
    )
    return np.sqrt(dl**2 + dc**2 + dh**2 + rotation * dc * dh)
