import numpy as np
import pytest
from helpers import lab, made_prediction

import colorize_core as cc


@pytest.fixture
def halves():
    """Dark and reddish on the left; light and bluish on the right."""
    left = np.broadcast_to(np.arange(96) < 48, (48, 96))
    return made_prediction(np.where(left[..., None], [30, 10], [-5, -25]), np.where(left, 20, 80))


def test_the_color_is_shown_on_one_flat_lightness(halves):
    (shown,) = lab(cc.preview_ab(halves).numpy())
    assert shown.shape == (192, 384, 3)
    assert np.abs(shown[:, :180] - [65, 30, 10]).max() < 0.5
    assert np.abs(shown[:, 204:] - [65, -5, -25]).max() < 0.5


def test_each_region_has_its_own_color_on_its_bands_lightness(halves):
    (shown,) = lab(cc.preview_regions(cc.rebalance(halves, bands=2, regions=3)).numpy())
    left, right = (np.unique(half.reshape(-1, 3).round(), axis=0) for half in np.hsplit(shown, 2))
    assert len(left) == len(right) == 3
    assert left[:, 0].max() + 20 < right[:, 0].min()
