"""Step 2 of the paper's rebalancer: k-means on lightness into bands, then on position into regions.

Deterministic, and much quicker than clustering every pixel: the bands are found on a histogram,
and all bands' regions together on a sample.
"""

from dataclasses import dataclass

import numpy as np

_LEVELS = 256
_SAMPLES_PER_REGION = 16
_ROUNDS = 6


@dataclass(frozen=True)
class Regions:
    band_centres: np.ndarray  # (bands,) L*, rising; fewer than asked for in a flat photo
    centres: np.ndarray  # (bands, regions, 2) row and column
    labels: np.ndarray  # (H, W): band * regions + region; a region may be empty


def find_regions(lightness: np.ndarray, bands: int, regions: int) -> Regions:
    """`lightness` is L*, (H, W)."""
    levels = (lightness.ravel() * ((_LEVELS - 1) / 100) + 0.5).clip(0, _LEVELS - 1).astype(np.uint8)
    band_levels, band_of_level = _cluster_histogram(np.bincount(levels, minlength=_LEVELS), bands)
    band = band_of_level[levels]

    # Each band's pixels side by side, in reading order.
    order = np.argsort(band, kind="stable")
    counts = np.bincount(band)
    starts = counts.cumsum() - counts
    rows, columns = np.indices(lightness.shape, np.float32).reshape(2, -1)
    positions = np.stack([rows[order], columns[order]], 1)
    samples = regions * _SAMPLES_PER_REGION
    picks = (np.arange(samples) + np.random.default_rng(0).random(samples)) / samples
    centres = _cluster_points(
        positions[starts[:, None] + (picks * counts[:, None]).astype(int)], regions
    )

    labels = np.empty(len(band), np.int64)
    for number, (start, count) in enumerate(zip(starts, counts, strict=True)):
        own = slice(start, start + count)
        labels[order[own]] = number * regions + _nearest(positions[own], centres[number])
    return Regions(band_levels * 100 / (_LEVELS - 1), centres, labels.reshape(lightness.shape))


def _cluster_histogram(counts: np.ndarray, bands: int) -> tuple[np.ndarray, np.ndarray]:
    """Lloyd's algorithm on weighted levels. Gives the centres, and each level's band."""
    levels = np.arange(_LEVELS)
    # The best centres are spaced as the cube root of the density, so start there.
    spacing = np.cbrt(counts).cumsum()
    centres = np.unique(np.searchsorted(spacing, (np.arange(bands) + 0.5) / bands * spacing[-1]))
    for _ in range(50):
        band = np.searchsorted((centres[1:] + centres[:-1]) / 2, levels)
        weights = np.bincount(band, counts)
        moved = np.bincount(band, counts * levels)[weights > 0] / weights[weights > 0]
        if np.array_equal(moved, centres):
            break
        centres = moved
    # Numbered among the bands that have pixels.
    return centres, ((weights > 0).cumsum() - 1).clip(0).astype(np.uint8)[band]


def _cluster_points(points: np.ndarray, count: int) -> np.ndarray:
    """Lloyd's algorithm on (bands, samples, 2), every band at once."""
    bands = len(points)
    centres = _seed_centres(points, count)
    offsets = np.arange(bands)[:, None] * count
    for _ in range(_ROUNDS):
        labels = (_nearest(points, centres) + offsets).ravel()
        sizes = np.bincount(labels, minlength=bands * count).reshape(bands, count, 1)
        sums = [np.bincount(labels, points[..., axis].ravel(), bands * count) for axis in range(2)]
        means = np.stack(sums, 1).reshape(bands, count, 2) / sizes.clip(1)
        centres = np.where(sizes > 0, means, centres).astype(np.float32)
    return centres


def _seed_centres(points: np.ndarray, count: int) -> np.ndarray:
    """Greedy k-means++ with fixed random numbers: of a few far-off points, take the most useful."""
    band = np.arange(len(points))[:, None]
    places = points[:, ::2, 0] + 1j * points[:, ::2, 1]
    centres = [places[:, places.shape[1] // 2]]
    distances = np.abs(places - centres[0][:, None]) ** 2
    for draws in np.random.default_rng(0).random((count - 1, 4, 1)):
        running = distances.cumsum(1)[:, None]
        tried = places[
            band, (running < draws * running[..., -1:]).sum(2).clip(max=places.shape[1] - 1)
        ]
        after = np.minimum(distances[:, None], np.abs(places[:, None] - tried[..., None]) ** 2)
        best = after.sum(2).argmin(1)
        centres.append(tried[band[:, 0], best])
        distances = after[band[:, 0], best]
    chosen = np.stack(centres, 1)
    return np.stack([chosen.real, chosen.imag], 2)


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    distances = points @ (-2 * centres.swapaxes(-1, -2))
    distances += np.square(centres).sum(-1)[..., None, :]
    return distances.argmin(-1)
