from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import ab, chroma, distance, lab, made_prediction
from skimage import transform

import colorize_core as cc
from colorize_core.imaging.pictures import Pictures
from colorize_core.imaging.workers import lone_threads
from colorize_core.stages.merge import merge_batch


@pytest.mark.parametrize("seed", range(12))
def test_lightness_and_alpha_are_kept_even_out_of_gamut(seed):
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(1, 300, 2))
    dtype = [np.uint8, np.uint16][seed % 2]
    photo = rng.integers(0, np.iinfo(dtype).max + 1, (*size, [2, 4][seed // 2 % 2]), dtype)
    wild = made_prediction(rng.uniform(-120, 120, (16, 16, 2)), np.full((16, 16), 50), size)
    result = cc.merge_lab(photo, wild)
    assert result.dtype == dtype
    assert np.array_equal(result[..., 3], photo[..., -1])
    original = photo[..., 0] if photo.shape[2] == 2 else photo
    assert np.abs(lab(result)[..., 0] - lab(original)[..., 0]).max() < (
        0.5 if seed % 2 == 0 else 0.01
    )
    assert chroma(result) > 10


@pytest.mark.parametrize("seed", range(3))
def test_eight_bits_and_floats_give_what_sixteen_bits_give(seed):
    rng = np.random.default_rng(seed)
    photo = rng.integers(0, 256, (200, 300, 3), np.uint8)
    wild = made_prediction(rng.uniform(-50, 50, (16, 24, 2)), np.full((16, 24), 50), (200, 300))
    exact = lab(cc.merge_lab(photo * np.uint16(257), wild))
    for quick in photo, np.float32(photo / 255):
        error = np.abs(lab(cc.merge_lab(quick, wild)) - exact)
        assert error[..., 0].max() < 0.5 and error.mean() < 0.2 and np.quantile(error, 0.999) < 1.5


def test_the_network_sees_exactly_the_same_in_any_type():
    grey = np.random.default_rng(0).integers(0, 256, (1000, 1500, 1), np.uint8)
    kinds = grey, grey.repeat(3, 2), grey * np.uint16(257), grey.repeat(3, 2) / np.float32(255)
    first, *others = (next(iter(Pictures(each))).lightness((252, 378)) for each in kinds)
    assert all(torch.equal(first, other) for other in others)


def test_color_follows_an_edge_finer_than_the_working_size():
    photo = np.full((640, 640), 90, np.uint8)
    photo[:, 330:] = 170
    color = np.zeros((32, 32, 2))
    color[:, :16, 0], color[:, 16, 0] = 30, 15
    result = ab(cc.merge_lab(photo, made_prediction(color, np.zeros((32, 32)))))[320, :, 0]
    assert result[327] > 25  # plain enlargement gives about 15 on both sides
    assert abs(result[332]) < 5


def test_strength_scales_the_color(grey, prediction):
    assert np.array_equal(cc.merge_lab(grey, prediction, strength=0), np.dstack([grey] * 3))
    full, half = (chroma(cc.merge_lab(grey, prediction, strength=s)) for s in (1, 0.5))
    assert half == pytest.approx(full / 2, rel=0.1)


def test_outside_the_mask_nothing_changes(astronaut, prediction):
    mask = np.zeros((128, 128), bool)
    mask[:64] = True
    result = cc.merge_lab(astronaut, prediction, mask=mask)
    assert np.array_equal(result[256:], astronaut[256:])
    assert np.abs(result[:256].astype(int) - cc.merge_lab(astronaut, prediction)[:256]).max() <= 1


def test_an_upscaled_copy_gets_the_same_color(grey, prediction):
    large = cc.merge_lab(grey.repeat(2, 0).repeat(2, 1), prediction)
    assert (
        distance(
            transform.downscale_local_mean(large / 255, (2, 2, 1)), cc.merge_lab(grey, prediction)
        )
        < 0.5
    )


def test_the_layer_in_linear_light_makes_the_result(astronaut, prediction):
    layer = cc.merge_lab(astronaut, prediction, layer=True)
    blended = astronaut + 2.0 * layer - 255
    assert np.abs(blended - cc.merge_lab(astronaut, prediction)).max() <= 1


def test_a_soft_mask_keeps_the_lightness():
    photo = np.full((40, 300), 120, np.uint8)
    vivid = made_prediction(np.full((4, 30, 2), 45.0), np.full((4, 30), 50), photo.shape)
    mask = np.tile(np.linspace(-1, 2, 300).clip(0, 1), (40, 1))
    result = cc.merge_lab(photo, vivid, mask=mask)
    assert np.abs(lab(result)[..., 0] - lab(photo)[..., 0]).max() < 0.5
    assert chroma(result[:, :100]) < 0.1 < chroma(result[:, 100:200]) < chroma(result[:, 200:])


@pytest.mark.parametrize("as_the_host", [False, True])
def test_several_cores_give_what_one_gives_and_leave_torch_its_threads(as_the_host):
    rng, usual = np.random.default_rng(0), torch.get_num_threads()
    photo = rng.random((900, 1000, 3), np.float32)
    wild = made_prediction(rng.uniform(-50, 50, (18, 20, 2)), np.full((18, 20), 50), (900, 1000))
    results = []
    try:
        for threads in 1, 3:
            torch.set_num_threads(threads)
            with torch.inference_mode(as_the_host):
                results.append(cc.merge_lab(photo, wild))
        with ThreadPoolExecutor(1) as later:
            assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(usual)
    assert np.abs(results[0] - results[1]).max() < 0.005


@pytest.mark.parametrize("layer", [False, True])
def test_a_photo_that_is_nobody_elses_is_colored_in_place(astronaut, prediction, layer):
    photo = astronaut * np.uint16(257)
    expected = cc.merge_lab(photo, prediction, layer=layer)
    photos = Pictures(photo, expendable=True)
    frames = [replace(prediction.frames[0], photo=next(iter(photos)))]
    result = merge_batch(photos, frames, 1.0, None, layer, lambda *_: None)
    assert np.array_equal(result, expected) and np.shares_memory(result, photo)


def test_mismatched_inputs_are_named(grey, prediction):
    with pytest.raises(cc.InputError, match="same shape"):
        cc.merge_lab(grey[:200], prediction)
    with pytest.raises(cc.InputError, match="batch of 2"):
        cc.merge_lab(np.stack([grey, grey])[..., None], prediction)
    with pytest.raises(cc.InputError, match="mask is 512 x 100"):
        cc.merge_lab(grey, prediction, mask=grey[:100])
    with pytest.raises(cc.InputError, match="mask is a batch of 3"):
        cc.merge_lab(grey, prediction, mask=np.stack([grey] * 3))


def test_helper_threads_start_no_torch_threads_and_leave_the_callers_alone():
    usual = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with lone_threads(1) as helper, ThreadPoolExecutor(1) as later:
            counts = [pool.submit(torch.get_num_threads).result() for pool in (helper, later)]
        assert (*counts, torch.get_num_threads()) == (1, 2, 2)
    finally:
        torch.set_num_threads(usual)
