"""What the nodes' settings mean, and what the nodes say, through the host's API."""

import numpy as np
import pytest
from comfy_host import api_workflow, node_of
from helpers import ab, chroma, distance, lab, overlay
from PIL import Image
from skimage import data

from colorize_core.settings import RANGES, REBALANCE_NAMES


def changed(name, **nodes):
    """A template, with new inputs for the nodes of each kind."""
    graph = api_workflow(name)
    for kind, inputs in nodes.items():
        graph[node_of(graph, kind)]["inputs"] |= inputs
    return graph


def result(server, graph, speaker="ColorizeMergeLAB"):
    """The saved picture, and the notice of one node."""
    entry = server.run(graph)
    said = entry["outputs"].get(node_of(graph, speaker), {}).get("text", [""])
    return server.picture(entry, node_of(graph, "SaveImage")), said[0]


def rebalanced(server, **inputs):
    graph = changed("paper_rebalance", ColorizeRebalance=dict.fromkeys(REBALANCE_NAMES, 0) | inputs)
    return result(server, graph, "ColorizeRebalance")


def test_a_zero_is_the_models_own_setting_until_manual_is_on(server, densenet):
    own = vars(densenet.config.rebalance)
    zeros, _ = rebalanced(server)
    assert np.array_equal(zeros, rebalanced(server, **own, manual=True)[0])
    assert np.array_equal(zeros, rebalanced(server, gamma1=own["gamma1"])[0])
    slight, none = (rebalanced(server, **own | {"smoothing": s}, manual=True)[0] for s in (0.01, 0))
    assert distance(none, slight) < 0.1 < 1 < distance(none, zeros)


@pytest.mark.parametrize("end", ["min", "max"])
def test_the_ends_of_rebalances_widgets_run(end, server):
    inputs = server.ask("/object_info/ColorizeRebalance")["ColorizeRebalance"]["input"]["required"]
    ends = {name: inputs[name][1][end] for name in REBALANCE_NAMES}
    picture, _ = rebalanced(server, **ends, manual=True)
    assert (chroma(picture) > chroma(rebalanced(server)[0])) == (end == "min")


def test_regions_that_cannot_show_say_why(server):
    assert "smoothing" in rebalanced(server, regions=2, smoothing=0.1)[1]
    assert not rebalanced(server, regions=2, smoothing=1)[1]


@pytest.mark.parametrize(
    ("kind", "inputs", "sentence"),
    [
        ("ColorizeRebalance", {"gamma1": 0.01}, "gamma1 must be a number from 0.3 to 2"),
        ("ColorizeRebalance", {"manual": True}, "bands must be a whole number from 1"),
        ("ColorizeApplyHints", {"color": "greenish"}, "written like #2e6b34"),
        ("ColorizePredictAB", {"seed": -1}, "seed must be a whole number"),
    ],
)
def test_a_bad_setting_is_refused_before_the_run(kind, inputs, sentence, server):
    assert sentence in server.refusal(changed("hints", **{kind: inputs}))


def test_a_seed_too_large_for_a_browser_is_not_offered_but_runs(server):
    inputs = server.ask("/object_info/ColorizePredictAB")["ColorizePredictAB"]["input"]["required"]
    assert float(largest := inputs["seed"][1]["max"]) == largest
    graph = changed("variations", ColorizePredictAB={"seed": RANGES["seed"].high})
    del graph[node_of(graph, "ColorizeVariations")]
    assert chroma(result(server, graph)[0]) > 4


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_the_mask_of_an_opaque_file_counts_as_none(mode, server, small):
    Image.fromarray(small).convert(mode).save(server.base / "input" / f"{mode}.png")
    graph = changed("colorize", LoadImage={"image": f"{mode}.png"})
    unmasked, said = result(server, graph)
    assert not said
    graph[node_of(graph, "ColorizeMergeLAB")]["inputs"]["mask"] = [node_of(graph, "LoadImage"), 1]
    masked, said = result(server, graph)
    assert np.array_equal(masked, unmasked) and "mask is empty" in said


def test_merging_onto_another_photo_is_remarked_on_but_a_retouched_copy_is_not(server, grey):
    retouched = (255 * (grey[::2, ::2] / 255) ** 1.6).astype(np.uint8)
    retouched[20:70, 150:220] = 128
    for name, photo in {"retouched.png": retouched, "other.png": data.camera()}.items():
        Image.fromarray(photo).save(server.base / "input" / name)
        graph = changed("colorize", ColorizeMergeLAB={"image": ["copy", 0]})
        graph["copy"] = {"class_type": "LoadImage", "inputs": {"image": name}}
        picture, said = result(server, graph)
        assert chroma(picture) > 4 and ("another photo" in said) == (name == "other.png")


def test_paint_from_the_mask_editor_colours_its_object_and_leaves_no_spot(server, grey):
    photo = Image.fromarray(grey).convert("RGBA")
    paint = Image.fromarray(overlay(grey.shape, (350, 90, 8, (20, 110, 40))))
    layers = {"mask": photo, "paint": paint, "painted-masked": Image.alpha_composite(photo, paint)}
    for name, layer in layers.items():
        layer.save(server.base / "input" / f"clipspace-{name}-7.png")

    graph = changed("hints", LoadImage={"image": "clipspace-mask-7.png"})
    plain, said = result(server, graph, "ColorizeApplyHints")
    assert "no hints" in said
    painted = {"image": "clipspace-painted-masked-7.png [input]"}
    picture, said = result(server, changed("hints", LoadImage=painted), "ColorizeApplyHints")
    assert not said
    assert ab(picture)[380:420, 60:100, 0].mean() < -15 < ab(plain)[380:420, 60:100, 0].mean()
    assert np.abs(lab(picture) - lab(grey))[342:358, 82:98, 0].max() < 1
    _, said = result(server, changed("colorize", LoadImage=painted), "ColorizeSceneCategory")
    assert "SplitPaint" in said
