"""The nodes and templates in a real ComfyUI server, and in a real browser."""

import os
import shutil
from pathlib import Path

import pytest
from comfy_host import (
    PACK,
    api_workflow,
    browser_page,
    event,
    node_of,
    open_template,
    press_run,
    wait_for_players,
)
from helpers import chroma, distance, results_of
from PIL import Image
from skimage import data

import colorize_core as cc
from colorize_core.cli.colorize import make_parser

TEMPLATES = sorted(path.stem for path in (PACK / "workflows").glob("*.json"))
NO_FLAG = {"inputs", "manual", "count", "page", "filename_prefix"}


@pytest.fixture(scope="module")
def nodes(server):
    found = {
        key: node for key, node in server.ask("/object_info").items() if key.startswith("Colorize")
    }
    assert found, server.log()
    return found


def failure(server, graph):
    return event(server.wait(server.queue(graph)), "execution_error")["exception_message"]


def test_every_node_has_tooltips_a_help_page_and_flags_for_its_widgets(nodes):
    names = {node["display_name"] for node in nodes.values()}
    assert names >= {"LoadColorizer", "SceneCategory", "PredictAB", "Rebalance", "MergeLAB"}
    flags = make_parser().format_help()
    for key, node in nodes.items():
        page = (PACK / "nodes" / "web" / "docs" / f"{key}.md").read_text()
        assert node["description"] and all(node["output_tooltips"])
        for name, (kind, options) in (
            node["input"]["required"] | node["input"].get("optional", {})
        ).items():
            assert options["tooltip"] and f"`{name}`" in page, (key, name)
            if kind in ("INT", "FLOAT", "COMBO", "BOOLEAN", "STRING") and name not in NO_FLAG:
                assert f"--{name.replace('_', '-')}" in flags


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_template_is_listed_and_makes_color(name, server):
    assert name in server.ask("/workflow_templates")["colorize"]
    assert Image.open(PACK / "workflows" / f"{name}.jpg").width >= 256
    assert all(chroma(picture) > 4 for picture in results_of(server, api_workflow(name)))


def test_the_nodes_give_the_librarys_picture_and_show_the_label(server, dinov2):
    graph = api_workflow("colorize")
    Image.open(server.base / "input" / "colorize_sample.jpg").convert("RGB").save(
        path := server.base / "input/rgb.png"
    )
    graph[node_of(graph, "LoadImage")]["inputs"]["image"] = path.name
    # The mask of a file without alpha must count as none.
    graph[node_of(graph, "ColorizeMergeLAB")]["inputs"]["mask"] = [node_of(graph, "LoadImage"), 1]
    entry = server.run(graph)
    assert (
        distance(
            server.picture(entry, node_of(graph, "SaveImage")),
            cc.colorize(Image.open(path), dinov2),
        )
        < 0.8
    )
    assert entry["outputs"][node_of(graph, "ColorizeSceneCategory")]["text"] == ["human"]


def test_changing_a_hint_does_not_run_the_network_again(server):
    graph = api_workflow("hints")
    first = server.picture(server.run(graph), node_of(graph, "SaveImage"))
    graph[node_of(graph, "ColorizeApplyHints")]["inputs"]["color"] = "#a03090"
    entry = server.run(graph)
    cached = set(event(entry, "execution_cached")["nodes"])
    assert cached >= {node_of(graph, "ColorizeSceneCategory"), node_of(graph, "ColorizePredictAB")}
    assert distance(server.picture(entry, node_of(graph, "SaveImage")), first) > 3


def test_a_reference_that_matches_nothing_says_so(server):
    Image.fromarray(data.immunohistochemistry()).save(server.base / "input" / "cells.png")
    graph = api_workflow("reference")
    node = node_of(graph, "ColorizeMatchReference")
    graph[graph[node]["inputs"]["reference"][0]]["inputs"]["image"] = "cells.png"
    assert "Nothing in the photo matches" in server.run(graph)["outputs"][node]["text"][0]


def test_a_model_dropped_into_the_folder_is_listed_and_a_bad_one_is_explained(server):
    folder = server.base / "models" / "colorizers"
    shutil.copy(PACK / "weights" / "densenet.safetensors", folder / "mine.safetensors")
    graph = api_workflow("paper_rebalance")
    graph[node_of(graph, "ColorizeLoadColorizer")]["inputs"]["model"] = "mine.safetensors"
    server.run(graph)
    (folder / "mine.safetensors").write_bytes(b"half a download")
    assert "Download or copy it again" in failure(server, graph)


def test_each_template_opens_and_runs_in_a_browser(server, tmp_path):
    shots = Path(os.environ.get("SCREENSHOTS", tmp_path))
    with browser_page(server) as page:
        for name in TEMPLATES:
            open_template(page, name)
            assert press_run(page) == "execution_success", name
            wait_for_players(page, "LoadVideo", "ColorizeSaveFilm")
            expected = api_workflow(name)
            for node in expected.values():
                if node["class_type"] == "ColorizeSaveFilm":
                    node["inputs"]["video-preview"] = ""
                if node["class_type"] == "ColorizeVariations":
                    node["inputs"]["page"] += 1
            # After the Run, so that a seed that changed by itself would show.
            assert page.evaluate("async () => (await app.graphToPrompt()).output") == expected
            page.wait_for_timeout(1000)
            page.screenshot(path=shots / f"{name}.png")
