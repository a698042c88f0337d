import numpy as np
import pytest
from helpers import ab, distance

import colorize_core as cc

# Parts of the astronaut's suit, far from each other.
SUIT = np.s_[400:440, 200:240], np.s_[290:320, 40:80], np.s_[300:330, 150:190]
FACE, HAIR = np.s_[115:130, 195:210], np.s_[30:50, 200:240]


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


def test_a_further_seed_needs_no_object_model(grey, dinov2, scene, results):
    further = cc.predict_ab(grey, dinov2, scene, detail="low", seed=9, segmenter=pytest.fail)
    assert distance(cc.merge_lab(grey, cc.rebalance(further)), results[0]) > 1
