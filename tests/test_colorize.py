import io
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ab, chroma, distance, lab, match, toned
from PIL import Image
from skimage import data
from tiny import tiny_model

import colorize_core as cc
from colorize_core.evaluation.metrics import grey_version
from colorize_core.settings import SCENES

EXPECTED = Path(__file__).parent / "expected"
CHEEK = np.s_[115:130, 195:210]


def test_the_result_is_nearer_the_truth_than_grey_and_is_no_tint(model, grey, astronaut):
    result = cc.colorize(grey, model)
    assert distance(result, astronaut) < 0.95 * distance(grey, astronaut)
    assert match(result, astronaut) > 0.15 > 3 * abs(match(toned(grey), astronaut))
    a, b = ab(result)[CHEEK].mean((0, 1))
    assert 5 < a < 30 and 7 < b < 35
    assert np.abs(lab(result)[..., 0] - lab(grey)[..., 0]).max() < 0.5


@pytest.mark.parametrize("name", ["dinov2", "densenet"])
def test_the_shipped_models_give_their_stored_pictures(name, small):
    """After a change that is meant to alter the colours, look at the new pictures and store them."""
    model = cc.load_colorizer(name, "cpu", dtype=torch.float32)
    assert distance(cc.colorize(small, model), Image.open(EXPECTED / f"{name}.png")) < 0.3


def test_stages_and_one_call_give_equal_pixels(model, grey):
    scene = cc.scene_category(grey, model)
    staged = cc.merge_lab(grey, cc.rebalance(cc.predict_ab(grey, model, scene)))
    assert np.array_equal(staged, cc.colorize(grey, model))


def test_each_photo_of_a_batch_gets_its_own_label(model, grey):
    face = np.array(Image.fromarray(grey[20:230, 120:330]).resize((256, 256)))
    rocket = np.array(Image.fromarray(grey_version(data.rocket())).resize((256, 256)))
    batch = np.stack([face, rocket] * 3)[..., None]
    assert cc.scene_category(batch, model).labels == ["human", "outdoor"] * 3
    assert cc.scene_category(batch[:2], model, "indoor").labels == ["indoor"] * 2
    assert distance(cc.colorize(batch, model)[5], cc.colorize(rocket, model)) < 0.7


def test_the_override_chooses_the_head_and_auto_blends_them(model, small):
    """Each head is watched, since categories differ in their decoding too."""
    ran = []
    with ExitStack() as hooks:
        for name, head in model.decoder.heads.items():
            hooks.enter_context(head.register_forward_hook(lambda *_, name=name: ran.append(name)))
        for scene in SCENES[1:]:
            cc.colorize(small, model, scene=scene, detail="low")
    assert ran == list(SCENES[1:])
    last = [list(head.parameters())[-1] for head in model.decoder.heads.values()]
    assert len({tuple(bias.tolist()) for bias in last}) == len(SCENES[1:])
    assert model.blend("auto", (0.25, 0.75, 0)) == pytest.approx({"indoor": 0.25, "outdoor": 0.75})


@pytest.mark.parametrize("detail", ["low", "high"])
def test_a_new_seed_runs_no_encoder(tiny, small, detail):
    scene = cc.scene_category(small, tiny)
    cc.predict_ab(small, tiny, scene, detail=detail)
    with tiny.encoder.register_forward_hook(lambda *_: pytest.fail("encoded again")):
        cc.predict_ab(small, tiny, scene, detail=detail, seed=5)


def test_features_are_reused_only_for_the_same_image_and_model(dinov2, densenet, small):
    passes = []
    hook = dinov2.encoder.register_forward_hook(lambda *_: passes.append(1))
    scene = cc.scene_category(small, dinov2, "human")
    expected = cc.predict_ab(small, dinov2, scene, detail="low").frames[0].ab
    hook.remove()
    assert len(passes) == 1
    for other in (
        cc.scene_category(255 - small, dinov2, "human"),
        cc.scene_category(small, densenet, "human"),
    ):
        assert torch.equal(cc.predict_ab(small, dinov2, other, detail="low").frames[0].ab, expected)


def test_sepia_gives_what_its_grey_version_gives(model, grey):
    assert distance(cc.colorize(toned(grey), model), cc.colorize(grey, model)) < 1


def test_size_grain_and_fading_hardly_change_the_colors(dinov2, grey):
    def colors(picture):
        return np.asarray(cc.colorize(picture, dinov2).resize((128, 128), Image.Resampling.BOX))

    noisy = (grey + np.random.default_rng(0).normal(0, 6, grey.shape)).clip(0, 255).astype(np.uint8)
    Image.fromarray(noisy).save(file := io.BytesIO(), "JPEG", quality=50)
    clean = colors(Image.fromarray(grey))
    assert distance(colors(Image.open(file)), clean) < 4
    assert distance(colors(Image.fromarray(grey).reduce(2)), clean) < 4
    assert distance(colors(Image.fromarray(grey // 2 + 80)), clean) < 6


def test_overshoot_gives_what_the_clipped_picture_gives(dinov2, grey):
    large = grey.repeat(2, 0).repeat(2, 1) / np.float32(255)  # large enough to be shrunk first
    sharpened = large + np.random.default_rng(0).uniform(-0.4, 0.4, large.shape).astype(np.float32)
    first, second = (
        cc.colorize(p, dinov2, detail="low") for p in (sharpened, sharpened.clip(0, 1))
    )
    assert np.array_equal(first, second)


@pytest.mark.parametrize(
    "convert",
    [
        lambda g: g[..., None],
        lambda g: np.dstack([g] * 3),
        lambda g: (g.astype(np.uint16) * 257).astype(">u2"),
        lambda g: g / 255,
        lambda g: g[::-1].copy()[::-1],
        lambda g: Image.fromarray(g),
        lambda g: Image.fromarray(g).convert("P"),
        lambda g: Image.fromarray(g.astype(np.uint16) * 257),
        lambda g: torch.from_numpy(g / 255).half()[None, ..., None].expand(-1, -1, -1, 3),
        lambda g: torch.from_numpy(g / 255).float()[None],
    ],
)
def test_every_kind_of_picture_comes_back_in_kind(dinov2, small, convert):
    picture = convert(small)
    before = np.array(picture.tolist() if isinstance(picture, torch.Tensor) else picture)
    result = cc.colorize(picture, dinov2)
    assert isinstance(result, Image.Image if isinstance(picture, Image.Image) else type(picture))
    assert np.array_equal(np.asarray(picture), before)
    if isinstance(result, torch.Tensor):
        assert result.dtype == picture.dtype
        result = (result[0] if result.ndim == 4 else result.permute(1, 2, 0)).float().numpy()
    assert distance(result, cc.colorize(small, dinov2)) < 0.8


@pytest.mark.parametrize("size", [(1, 1), (20, 400), (400, 20), (1, 3000), (3, 2)])
def test_odd_shapes_keep_their_size_and_lightness(model, size):
    picture = np.random.default_rng(0).integers(0, 256, size, np.uint8)
    result = cc.colorize(picture, model)
    assert result.shape == (*size, 3)
    assert np.abs(lab(result)[..., 0] - lab(picture)[..., 0]).max() < 0.5


def test_a_panorama_is_colored_like_its_parts(dinov2):
    part = grey_version(data.chelsea())[:, 75:375]
    panorama = cc.colorize(np.hstack([part, part[:, ::-1]] * 2), dinov2)
    assert distance(panorama[:, :300], cc.colorize(part, dinov2)) < 0.4 * chroma(panorama)


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        (torch.zeros(0, 8, 8, 3), "empty"),
        (np.full((8, 8), np.nan), "NaN"),
        (np.full((8, 8), np.inf), r"0\.\.1"),
        (np.full((8, 8), 200.0), r"0\.\.1"),
        (np.zeros((8, 8), np.int64), "uint8"),
        (np.zeros((8, 8, 5), np.uint8), "channels"),
        (np.zeros(8, np.uint8), "shape"),
        (np.broadcast_to(np.uint8(0), (30000, 30000)), "megapixels"),
        ("photo.jpg", "colorize_files"),
    ],
)
def test_bad_pictures_get_a_clear_error(dinov2, picture, message):
    with pytest.raises(cc.InputError, match=message):
        cc.colorize(picture, dinov2)


def test_a_bfloat16_model_works_on_a_cpu_without_it(small, monkeypatch):
    expected = cc.colorize(small, tiny_model())
    (moved := tiny_model()).encoder.bfloat16()
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False, raising=False)
    assert distance(cc.colorize(small, moved), expected) < 0.1 * chroma(expected)
    assert moved.precision() == torch.float32


def test_an_unavailable_device_is_named():
    with pytest.raises(cc.InputError, match="cuda:99"):
        cc.load_colorizer(device="cuda:99")


def test_the_next_run_works_after_a_cancel_or_running_out_of_memory(dinov2, small):
    def cancel(*_):
        raise KeyboardInterrupt

    def exhaust(*_):
        raise torch.OutOfMemoryError

    expected = cc.colorize(small, dinov2)
    with pytest.raises(KeyboardInterrupt):
        cc.colorize(small, dinov2, progress=cancel)
    with dinov2.encoder.norm.register_forward_hook(exhaust), pytest.raises(torch.OutOfMemoryError):
        cc.colorize(small, dinov2)
    assert np.array_equal(cc.colorize(small, dinov2), expected)


@pytest.mark.skipif(
    not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="no GPU"
)
def test_a_gpu_gives_the_cpus_colors(dinov2, grey):
    accelerated = cc.load_colorizer()
    result = cc.colorize(torch.tensor(grey, device=accelerated.where()), accelerated)
    assert result.device.type != "cpu"
    assert distance(result.cpu().numpy(), cc.colorize(grey, dinov2)) < 1
