"""What is done to a scan only on request: restoring it, inverting it, and saving its prints."""

import numpy as np
import pytest
import torch
from helpers import lab
from made_scans import PAPERS, page_of
from PIL import Image

import colorize_core as cc


@pytest.fixture(scope="module")
def flat(small):
    return np.atleast_3d(small)[..., 0]


def faded(grey, black=100, white=200):
    return (black + grey * ((white - black) / 255)).round().astype(np.uint8)


def error(first, second):
    return np.abs(lab(first) - lab(second))[..., 0].mean()


def test_restoring_brings_the_tones_back_and_burns_nothing_out(flat):
    restored = cc.prepare_scan(faded(flat), restore_tones=True)
    assert error(restored, flat) < 0.5 * error(faded(flat), flat)
    order = faded(flat).ravel().argsort()
    assert (np.diff(restored[..., 0].ravel()[order].astype(int)) >= 0).all()
    assert restored.max() < 250
    assert error(cc.prepare_scan(flat, restore_tones=True), flat) < 2
    assert cc.prepare_scan(flat) is flat


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_scan_stays_blank(level):
    restored = cc.prepare_scan(np.full((9, 7), level, np.uint8), restore_tones=True)
    assert np.abs(restored.astype(int) - level).max() < 6


def test_each_print_is_restored_by_itself_and_the_page_is_not(flat):
    page, _ = page_of([faded(flat), faded(flat, 30, 140)], PAPERS["cream"])
    restored = cc.prepare_scan(page, restore_tones=True)
    assert np.array_equal(restored[:30], page[:30])
    halves = [(each[45:160, 30:178], each[45:160, 238:386]) for each in (page, restored)]
    assert error(*halves[1]) < 0.4 * error(*halves[0])


def test_a_negative_is_inverted_and_keeps_its_alpha(flat, tiny):
    negative = torch.from_numpy(np.dstack([255 - faded(flat, 40, 220), flat]))
    positive = cc.prepare_scan(negative, negative=True)
    assert error(positive, flat) < 6
    assert torch.equal(positive[..., 3], negative[..., 1])
    assert torch.equal(cc.colorize(negative, tiny, negative=True), cc.colorize(positive, tiny))


def test_the_clear_film_round_a_negative_turns_black(flat):
    negative = faded(255 - np.pad(flat, 24), 40, 170)
    assert cc.prepare_scan(negative, negative=True)[:20].max() < 25


@pytest.mark.parametrize("other", ["film", "layer"])
def test_new_tones_are_refused_where_they_cannot_hold(other, flat, tiny):
    with pytest.raises(cc.InputError, match="restore_tones"):
        cc.colorize(flat, tiny, restore_tones=True, **{other: True})


def test_prints_are_cut_out_straight_and_upright(flat, dinov2):
    page, _ = page_of([flat, np.rot90(flat)], PAPERS["green"], (5, 0))
    scene = cc.scene_category(page, dinov2)
    prints = cc.split_prints(page, scene)
    assert [error(each, flat) < 2 for each in prints] == [True, True]
    larger = cc.split_prints(Image.fromarray(page.repeat(2, 0).repeat(2, 1)), scene)
    assert larger[1].size == (2 * flat.shape[1], 2 * flat.shape[0])
    with pytest.raises(cc.InputError, match="same shape"):
        cc.split_prints(flat, scene)


def test_prints_are_saved_beside_their_page_and_replace_no_stranger(flat, tiny, tmp_path):
    (scans := tmp_path / "scans").mkdir()
    Image.fromarray(page_of([flat, flat], PAPERS["green"])[0]).save(scans / "page.png")
    Image.fromarray(flat).save(scans / "photo.png")

    def run(output):
        return [each.status for each in cc.colorize_files(scans, output, tiny, save_prints=True)]

    out = tmp_path / "out"
    assert run(out) == ["colorized"] * 2
    names = {"page.png", "page.print1.png", "page.print2.png", "photo.png"}
    assert {path.name for path in out.iterdir()} == names
    page, first = (np.asarray(Image.open(out / name)) for name in ("page.png", "page.print1.png"))
    assert np.array_equal(first, page[40:168, 24:184])
    assert run(out) == ["done before"] * 2

    (other := tmp_path / "other").mkdir()
    (other / "page.print2.png").write_text("mine")
    assert run(other) == ["failed", "colorized"]
    assert (other / "page.print2.png").read_text() == "mine"
