import pytest
import torch

import colorize_core as cc


def test_each_adjustment_does_what_it_says(prediction):
    def adjusted(**settings):
        return cc.adjust_color(prediction, **settings).frames[0].ab[0]

    before, lightness = adjusted(), prediction.frames[0].lightness[0, 0]
    assert (adjusted(warmth=5, tint=-3) - before).mean((1, 2)).tolist() == pytest.approx(
        [-3, 5], abs=1e-3
    )
    assert torch.allclose(adjusted(saturation=0.5), before / 2)
    assert not adjusted(neutral_shadows=1)[:, lightness < 10].any()
    assert torch.equal(adjusted(neutral_shadows=1)[:, lightness > 50], before[:, lightness > 50])
