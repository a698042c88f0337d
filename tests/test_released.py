"""What users stored with a release opens whole. The files in `released/` never change."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from comfy_host import PACK, browser_page, press_run, wait_for_players
from helpers import chroma, distance, results_of
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import colorize_core as cc
from colorize_core.models.families import build
from colorize_core.models.weights import save_weights

WEIGHTS = PACK / "tests" / "released" / "weights-1"
WORKFLOWS = PACK / "tests" / "released" / "workflows-0.1.0"
NAMES = sorted(path.name for path in WORKFLOWS.glob("*.json"))


@pytest.mark.parametrize("name", ["dinov2", "densenet"])
def test_format_1_gives_the_picture_that_it_gave(name, small, tmp_path):
    """Small random decoders, with their results from release 0.1.0."""
    model = cc.load_colorizer(path := WEIGHTS / f"{name}.safetensors", "cpu", dtype=torch.float32)
    held = model.stored_tensors()
    assert all(torch.equal(held[key], tensor.float()) for key, tensor in load_file(path).items())
    assert model.config.notes == {"start": "none"}
    result, expected = cc.colorize(small, model, detail="low"), Image.open(WEIGHTS / f"{name}.png")
    assert distance(result, expected) < 0.3 and chroma(expected) > 10

    save_weights(model, again := tmp_path / "again.safetensors")
    again = cc.load_colorizer(again, "cpu", dtype=torch.float32)
    assert np.array_equal(cc.colorize(small, again, detail="low"), result)


def test_format_1_keeps_its_own_encoders(densenet, tmp_path):
    with safe_open(WEIGHTS / "densenet.safetensors", "pt") as file:
        metadata = file.metadata()
    changed = {"heads": ["human"], "own_encoders": ["human"], "width": 192}
    metadata["colorize_config"] = json.dumps(json.loads(metadata["colorize_config"]) | changed)
    source = build(replace(densenet.config, heads=("human",), own_encoders=("human",)))
    tensors = {key: tensor.contiguous() for key, tensor in source.stored_tensors().items()}
    tensors["own_encoders.human.layers.norm5.weight"].fill_(0.25)
    save_file(tensors, path := tmp_path / "paper.safetensors", metadata)
    assert (cc.load_colorizer(path, "cpu").encoder_of("human").layers.norm5.weight == 0.25).all()


@pytest.mark.parametrize("name", NAMES)
def test_a_released_workflow_runs_through_the_api(name, server):
    graph = json.loads((WORKFLOWS / "api" / name).read_text())
    assert all(chroma(picture) > 4 for picture in results_of(server, graph))


def test_released_workflows_open_with_their_values_and_run(server):
    with browser_page(server) as page:
        for name in NAMES:
            page.evaluate("g => app.loadGraphData(g)", json.loads((WORKFLOWS / name).read_text()))
            wait_for_players(page, "LoadVideo")
            opened = page.evaluate("async () => (await app.graphToPrompt()).output")
            for key, node in json.loads((WORKFLOWS / "api" / name).read_text()).items():
                assert opened[key]["class_type"] == node["class_type"]
                # A node may have gained widgets.
                assert node["inputs"].items() <= opened[key]["inputs"].items(), (name, key)
            assert press_run(page) == "execution_success", name
