import numpy as np
import pytest
import torch
from helpers import lab, made_prediction
from literal_rebalance import averaged, literal_regions
from skimage import data, transform

import colorize_core as cc
from colorize_core.imaging.rebalancing import apply_gamma, region_means
from colorize_core.imaging.regions import find_regions


def scatter(values, labels):
    return np.square(values - averaged(values, labels)).sum()


@pytest.mark.parametrize("photo", [data.astronaut, data.coffee, data.rocket])
def test_clusters_as_well_as_scikit_learn(photo):
    pixels = lab(transform.resize(photo(), (224, 224))).astype(np.float32)
    lightness, color = pixels[..., 0], pixels[..., 1:]
    found, literal = find_regions(lightness, 8, 16), literal_regions(lightness, 8, 16)
    positions = np.dstack(np.indices(lightness.shape))
    assert scatter(pixels[..., :1], found.labels // 16) < 1.05 * scatter(
        pixels[..., :1], literal // 16
    )
    assert scatter(positions, found.labels) < 1.2 * scatter(positions, literal)

    ours = (
        region_means(torch.tensor(color).movedim(2, 0), found)[0].view(-1, 2).numpy()[found.labels]
    )
    np.testing.assert_allclose(ours, averaged(color, found.labels), atol=1e-3)
    theirs = averaged(color, literal)
    assert scatter(color, found.labels) < 1.15 * scatter(color, literal)
    assert (
        np.linalg.norm(ours - theirs, axis=2).mean() < 0.25 * np.linalg.norm(theirs, axis=2).mean()
    )


def test_each_gamma_acts_on_its_own_sign():
    result = apply_gamma(torch.tensor([-32.0, 0, 32]), gamma1=0.5, gamma2=2)
    assert result.tolist() == pytest.approx([-8, 0, 64], abs=1e-4)


def test_gamma_hardly_tints_neutrals():
    assert 2 < apply_gamma(torch.tensor(2.0), 0.8, 0.8) < 3.3  # a plain power gives 4.6


def test_no_border_shows_on_a_smooth_sky():
    y, x = np.indices((224, 224)) / 223
    lightness, color = 50 + 30 * y, np.dstack([20 * x, -40 * y])
    soft = cc.rebalance(made_prediction(color, lightness)).frames[0].ab[0].numpy()
    hard = averaged(color, find_regions(lightness, 8, 16).labels)
    assert np.abs(np.diff(hard, axis=0)).max() > 4
    assert max(np.abs(np.diff(soft, axis=axis)).max() for axis in (1, 2)) < 0.6


def test_averaging_removes_noise_and_is_deterministic():
    rng = np.random.default_rng(0)
    noisy = made_prediction(rng.normal(10, 8, (96, 96, 2)), rng.uniform(0, 100, (96, 96)))
    first, second = (cc.rebalance(noisy).frames[0].ab for _ in range(2))
    assert torch.equal(first, second)
    assert first.std() < 1.5
    assert noisy.frames[0].ab.std() > 7


@pytest.mark.parametrize("seed", range(40))
def test_flat_and_tiny_pictures_keep_a_flat_color(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 12, 2)
    lightness = rng.choice(rng.uniform(0, 100, rng.integers(1, 6)), size)
    flat = made_prediction(np.full((*size, 2), 7.0), lightness)
    result = cc.rebalance(flat, bands=int(rng.integers(1, 33)), regions=int(rng.integers(1, 129)))
    assert (result.frames[0].ab - 7).abs().max() < 1e-3


@pytest.mark.parametrize("setting", [{"bands": 0}, {"regions": 2.5}, {"gamma1": float("nan")}])
def test_bad_settings_are_named(prediction, setting):
    with pytest.raises(cc.InputError, match=next(iter(setting))):
        cc.rebalance(prediction, **setting)
