import math

import numpy as np
import pytest
import torch
from helpers import ab, chroma, distance, lab
from PIL import Image
from skimage import data

import colorize_core as cc
from colorize_core.evaluation.metrics import grey_version
from colorize_core.imaging.contrast import stretch
from colorize_core.models.dino.closeups import BUDGETS, choose_close_ups
from colorize_core.models.dino.encoder import DinoEncoder
from colorize_core.models.dino.faces import Face
from colorize_core.models.dino.reconciling import _busy

TEETH, LIP, CHEEK = np.s_[144:151, 212:236], np.s_[153:158, 214:232], np.s_[115:130, 195:210]


def faces_in(picture, model):
    """Each face's centre (y, x) and height, in pixels."""
    cells = cc.scene_category(picture, model).frames[0].encoding.features.cells
    scale = np.divide(picture.shape[:2], cells.shape[2:])[[0, 1, 0]]
    return np.reshape(model.find_faces(cells), (-1, 3)) * scale


@pytest.fixture(scope="module")
def low(grey, dinov2):
    return cc.colorize(grey, dinov2, detail="low")


@pytest.fixture(scope="module")
def close(grey, dinov2):
    return cc.colorize(grey, dinov2)


def test_faces_are_found_large_and_small_and_not_in_a_landscape(grey, dinov2):
    ((y, x, height),) = faces_in(grey, dinov2)
    assert abs(y - 110) < 20 and abs(x - 224) < 15 and 100 < height < 170
    group = np.tile(grey[:340:2, 50:390:2], (3, 3))
    found = faces_in(group, dinov2)
    assert len(found) == 9 and np.abs(found[:, :2] % 170 - [55, 87]).max() < 15
    assert not len(faces_in(grey_version(data.rocket()), dinov2))


def test_teeth_and_lips_get_their_own_color(low, close):
    def redness(picture):
        teeth = lab(picture[TEETH]).reshape(-1, 3)
        return teeth[teeth[:, 0] >= np.quantile(teeth[:, 0], 0.6), 1].mean()

    assert -2 < redness(close) < 5 < redness(low)
    assert ab(close[LIP])[..., 0].mean() > ab(close[CHEEK])[..., 0].mean() + 3
    assert distance(close[CHEEK], low[CHEEK]) < 5


def test_a_close_up_has_no_seam_and_changes_nothing_outside_itself(grey, dinov2, low, close):
    (inset,) = cc.predict_ab(grey, dinov2).frames[0].insets
    rows, columns = inset.box.pixels(grey.shape)
    change = np.linalg.norm(ab(close) - ab(low), axis=2)
    assert change[rows, columns].max() > 8
    change[rows.start + 2 : rows.stop - 2, columns.start + 2 : columns.stop - 2] = 0
    assert change.max() < 2


def test_close_ups_follow_saturation_strength_and_an_upscaled_copy(grey, dinov2, low, close):
    prediction = cc.rebalance(cc.predict_ab(grey, dinov2))
    assert chroma(cc.merge_lab(grey, cc.adjust_color(prediction, saturation=0))[TEETH]) < 0.01
    assert chroma(cc.merge_lab(grey, prediction, strength=0)[TEETH]) < 0.01
    large = np.asarray(
        cc.merge_lab(Image.fromarray(grey).resize((1536, 1536)), prediction).reduce(3)
    )
    assert distance(large[TEETH], close[TEETH]) < 0.3 * distance(low[TEETH], close[TEETH])


@pytest.mark.parametrize("seed", [0, 3])
def test_finer_detail_keeps_the_palette_and_the_seeds_colors(grey, dinov2, seed):
    scene = cc.scene_category(grey, dinov2)
    low, high = (
        cc.merge_lab(grey, cc.predict_ab(grey, dinov2, scene, detail=detail, seed=seed))
        for detail in ("low", "high")
    )
    broad = [Image.fromarray(picture).reduce(64) for picture in (low, high)]
    assert distance(*broad) < 1.5
    assert distance(low[TEETH], high[TEETH]) > 3


@pytest.mark.parametrize("seed", range(30))
def test_the_work_is_bounded_for_any_shape_and_any_crowd(seed):
    rng = np.random.default_rng(seed)
    size = tuple(int(side) for side in np.exp(rng.uniform(0, 9.5, 2)))
    base = tuple(side // 14 for side in DinoEncoder.input_size(size, 1.276))

    def crowd(grid):
        return [
            Face(*(rng.random(2) * grid), math.exp(rng.uniform(-1, 3)))
            for _ in range(rng.integers(0, 64))
        ]

    for budget in BUDGETS.values():
        chosen = choose_close_ups(crowd(base), base, size, budget, lambda each: crowd(each.grid))
        cells = [math.prod(each.grid) for each in chosen]
        assert sum(cells) <= 1.15 * (3 * budget.whole + budget.figures + budget.faces)
        assert max(cells, default=0) <= 1.15 * max(budget.whole, budget.figures)
        assert all(0 <= b.top < b.bottom <= 1 and 0 <= b.left < b.right <= 1 for b, _ in chosen)


def test_a_crop_is_stretched_as_its_photo_is():
    faded = torch.linspace(20, 80, 120).expand(1, 1, 120, 120)
    assert torch.equal(stretch(faded[..., 30:70], faded), stretch(faded)[..., 30:70])


def test_a_close_up_may_change_teeth_but_not_a_softly_lit_forehead():
    face = torch.linspace(0.7, 0.85, 100).repeat(1, 1, 100, 1)
    face[..., 70:80, 30:70] = 0.3
    face[..., 73:77, 35:65] = 0.85
    busy = _busy(face, 5)[0, 0]
    assert busy[10:40].max() == 0 and busy[73:77, 35:65].min() == 1
