import json
import os
import subprocess
import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
import timm
import torch
from comfy_host import PACK
from helpers import distance
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import colorize_core as cc
from colorize_core.models.dino import products
from colorize_core.models.families import NEW_MODELS, build
from colorize_core.models.weights import checksum, save_weights

SHIPPED = PACK / "weights" / "dinov2.safetensors"


def altered(path, tensors=lambda t: None, version="2", **config):
    """With a checksum that fits, so that the other checks are reached."""
    with safe_open(SHIPPED, "pt") as file:
        text = json.dumps(json.loads(file.metadata()["colorize_config"]) | config)
    stored = {name: tensor.clone() for name, tensor in load_file(SHIPPED).items()}
    tensors(stored)
    metadata = {"colorize_format": version, "colorize_config": text}
    save_file(stored, path, metadata | {"colorize_sha256": checksum(text, stored)})


def zeroed(path):
    """As a bad disk or a broken copy leaves it."""
    whole = SHIPPED.read_bytes()
    path.write_bytes(whole[: len(whole) // 2] + bytes(4096) + whole[len(whole) // 2 + 4096 :])


def error(found, expected):
    return (found - expected).norm() / expected.norm()


@pytest.fixture(scope="module")
def seen(grey):
    return torch.tensor(grey[:448:2, :504:2][:, :252] / 255).float()[None, None]


@pytest.mark.parametrize("name", NEW_MODELS)
@torch.no_grad()
def test_one_channel_gives_what_timm_gives_for_a_grey_rgb_picture(name, seen):
    spec, is_vit = NEW_MODELS[name].encoder, name != "densenet"
    original = timm.create_model(
        spec.timm_name,
        True,
        pretrained_cfg_overlay={"hf_hub_id": spec.hub_id},
        **({"dynamic_img_size": True} if is_vit else {}),
    ).eval()
    mean, std = (torch.tensor(original.pretrained_cfg[k]).view(3, 1, 1) for k in ("mean", "std"))
    rgb = (seen - mean) / std
    if is_vit:
        last, taps = original.forward_intermediates(rgb, [5, 8, 11], norm=True)
        cells, summary = torch.cat(taps, 1), torch.cat([last[:, 0], last[:, 1:].mean(1)], 1)
    else:
        cells = original.forward_features(rgb)
        summary = cells.mean((2, 3))
    with patch.object(products, "_INT8", False):
        found = build(NEW_MODELS[name]).eval().encoder(seen)
    # DenseNet's zero padding stands for a slightly different grey.
    assert error(found.summary, summary) < (1e-3 if is_vit else 0.03)
    assert error(found.cells, cells) < (1e-3 if is_vit else 0.06)


@torch.no_grad()
def test_the_quick_products_give_what_the_public_ones_give(seen, monkeypatch):
    encoder = build(NEW_MODELS["dinov2"]).eval().encoder
    quick = encoder(seen).cells
    monkeypatch.setattr(products, "_INT8", False)
    fused = encoder(seen).cells
    grainy = encoder(seen + 0.01 * torch.randn(seen.shape, generator=torch.manual_seed(0))).cells
    monkeypatch.setattr(products, "_FUSED", False)
    public = encoder(seen).cells
    assert error(fused, public) < 1e-4
    assert error(quick, public) < error(grainy, public)


def test_saving_and_loading_changes_nothing(model, small, tmp_path):
    save_weights(model, tmp_path / "copy.safetensors")
    copy = cc.load_colorizer(tmp_path / "copy.safetensors", "cpu")
    assert np.array_equal(cc.colorize(small, copy), cc.colorize(small, model))


def test_a_file_can_hold_a_categorys_own_encoder_and_lack_others(densenet, small, tmp_path):
    custom = build(replace(densenet.config, heads=("human",), own_encoders=("human",)))
    custom.classifier, custom.decoder.standardise = (
        densenet.classifier,
        densenet.decoder.standardise,
    )
    custom.decoder.heads["human"] = densenet.decoder.heads["human"]
    results = []
    for scale in 1, 0.2:
        custom.own_encoders["human"].layers.norm5.weight.data *= scale
        save_weights(custom, path := tmp_path / f"{scale}.safetensors")
        results.append(cc.colorize(small, loaded := cc.load_colorizer(path, "cpu")))
    assert distance(results[0], cc.colorize(small, densenet, scene="human")) < 0.7
    assert distance(*results) > 1.5
    with pytest.raises(cc.InputError, match="no 'indoor' decoder"):
        cc.colorize(small, loaded, scene="indoor")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda p: None, "no model"),
        (lambda p: p.write_bytes(SHIPPED.read_bytes()[:-100]), "cut short"),
        (lambda p: torch.save({"a": torch.ones(1)}, p), "not a safetensors"),
        (lambda p: save_file({"a": torch.ones(1)}, p), "other kind of model"),
        (lambda p: altered(p, version="3"), "Update"),
        (zeroed, "checksum"),
        (lambda p: altered(p, projection=10**6), "bad projection"),
        (lambda p: altered(p, lambda t: t.pop("classifier.bias")), "classifier.bias is missing"),
        (lambda p: altered(p, lambda t: t.update(extra=torch.ones(1))), "extra is unexpected"),
        (lambda p: altered(p, lambda t: t["classifier.bias"].fill_(torch.nan)), "not finite"),
        (lambda p: altered(p, width=2048), "wrong shape"),
        (lambda p: altered(p, depth=10**9), "bad depth"),
        (lambda p: altered(p, heads=["../x"]), "bad heads"),
        (lambda p: altered(p, encoder="someone/else@main"), "another encoder"),
        (lambda p: altered(p, rebalance=None), "damaged configuration"),
    ],
)
def test_a_bad_file_gets_one_clear_error(make, message, tmp_path):
    make(path := tmp_path / "model.safetensors")
    with pytest.raises(cc.WeightsError, match=message):
        cc.load_colorizer(path)


def test_offline_works_once_cached_and_says_what_to_do_before(dinov2, tmp_path):
    def run(**environment):
        command = [
            sys.executable,
            "-m",
            "colorize_core",
            PACK / "workflows/samples/colorize_sample.jpg",
        ]
        environment = os.environ | {"HF_HUB_OFFLINE": "1"} | environment
        return subprocess.run(
            [*command, "-o", out], cwd=PACK, env=environment, capture_output=True, text=True
        )

    out = tmp_path / "out.png"
    first = run(HF_HUB_CACHE=str(tmp_path / "empty"))
    assert first.returncode == 1 and not out.exists()
    assert "connect to the internet" in first.stderr and "Traceback" not in first.stderr
    assert run().returncode == 0 and out.exists()
