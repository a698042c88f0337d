import numpy as np
import pytest
from helpers import ab, distance
from skimage import data

import colorize_core as cc
from colorize_core.models.objects.sam import Segmenter

# Parts of the astronaut's suit, far from each other.
SUIT = np.s_[400:440, 200:240], np.s_[290:320, 40:80], np.s_[300:330, 150:190]
FACE, HAIR = np.s_[115:130, 195:210], np.s_[30:50, 200:240]
SAUCER, TABLE = np.s_[230:260, 100:140], np.s_[40:80, 480:560]


@pytest.fixture(scope="module")
def scene(grey, dinov2):
    return cc.scene_category(grey, dinov2)


@pytest.fixture(scope="module")
def results(grey, dinov2, scene):
    return [
        cc.merge_lab(
            grey, cc.rebalance(cc.predict_ab(grey, dinov2, scene, detail="low", seed=seed))
        )
        for seed in (1, 2, 3, 2**64 - 1)
    ]


def means(results, place):
    return np.array([ab(result[place]).mean((0, 1)) for result in results])


def test_seeds_change_the_suit_as_a_whole_and_not_the_person(results):
    suit, face, hair = (means(results, place).std(0).sum() for place in (SUIT[0], FACE, HAIR))
    assert suit > 5 and face < 1 and hair < 1
    # One dye: its chroma follows the light and shade, but its hue is the same all over.
    first, *others = (means(results, place) @ [1, 1j] for place in SUIT)
    assert np.abs(np.angle(others / first, deg=True)).max() < 12


def test_a_seed_repeats(grey, dinov2, results):
    assert np.array_equal(results[0], cc.colorize(grey, dinov2, seed=1, detail="low"))


def test_seeds_need_no_object_model(grey, dinov2, results, monkeypatch):
    monkeypatch.setattr(Segmenter, "embed", pytest.fail)
    assert distance(cc.colorize(grey, dinov2, seed=9, detail="low"), results[0]) > 1


def test_a_model_without_a_mask_head_has_seeds_too():
    model = cc.load_colorizer("dinov2", "cpu")
    model.decoder.masks = None
    results = [cc.colorize(data.coffee(), model, seed=seed) for seed in range(1, 5)]
    saucer, table = (means(results, place).std(0).sum() for place in (SAUCER, TABLE))
    assert saucer > 5 and saucer > 2 * table
