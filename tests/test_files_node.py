"""Colorize Files, ReadFilm and SaveFilm in a real server, and the panel in a real browser."""

import json
import os
import time
import urllib.error
import urllib.request
from fractions import Fraction

import av
import numpy as np
import pytest
from archives import onset, put, write_tape
from comfy_host import PACK, api_workflow, browser_page, event, node_of, press_run
from helpers import chroma, distance, film, read_clip
from PIL import Image
from playwright.sync_api import expect

import colorize_core as cc
from colorize_core.cli.colorize import make_parser
from colorize_core.files.film_batches import read_film, write_film
from colorize_core.prediction import no_progress


def files_graph(**inputs):
    graph = api_workflow("folder")
    graph[node_of(graph, "ColorizeFiles")]["inputs"] |= inputs
    return graph


def test_every_flag_has_a_widget(server):
    inputs = server.ask("/object_info/ColorizeFiles")["ColorizeFiles"]["input"]
    flags = vars(make_parser().parse_args(["a.jpg"])).keys()
    assert flags - inputs["required"].keys() - inputs["optional"].keys() == {
        "model",
        "hub",
        "device",
    }


def test_the_node_gives_the_commands_pixels_for_a_full_path(server, small, dinov2):
    source = put(server.base / "input" / "full" / "a.png", small)
    edits = {"points": [{"x": 0.3, "y": 0.8, "color": "#2e6b34"}]}
    settings = {"detail": "low", "warmth": -8, "gamma1": 0.7}
    out = server.base / "output" / "full"
    graph = files_graph(inputs=f'"{source}"', output=str(out), edits=json.dumps(edits), **settings)
    (shown,) = server.run(graph)["outputs"].values()
    assert str(out / "a.png") in shown["text"][0]
    expected = cc.colorize(small, dinov2, edits=edits, **settings)
    assert distance(Image.open(out / "a.png"), expected) < 0.8


def test_bad_settings_and_paths_outside_the_hosts_folders_are_refused(server, small):
    private = put(server.base / "user" / "private.png", small)
    for inputs, sentence in (
        ({"inputs": "../user"}, "outside"),
        ({"inputs": str(private)}, "outside"),
        ({"inputs": str(server.base / "input" / ".." / "user")}, "outside"),
        ({"output": "../user"}, "outside"),
        ({"hints": "colorize_sample.jpg|../user"}, "outside"),
        ({"inputs": "typo.jpg"}, "There is no 'typo.jpg'"),
        ({"frames": "9"}, "first:end"),
        ({"warmth": 99}, "warmth must be"),
    ):
        assert sentence in server.refusal(files_graph(**inputs))
    (folder := server.base / "input" / "linked").mkdir()
    (folder / "link.png").symlink_to(private)
    entry = server.wait(server.queue(files_graph(inputs="linked", output="linked")))
    assert "outside the input folder" in event(entry, "execution_error")["exception_message"]
    assert not list((server.base / "output" / "linked").rglob("*.[pj][np]g"))


def test_the_routes_give_only_the_input_folders_names_and_results(server, small, tiny):
    source = put(server.base / "output" / "stranger.png", small)
    for folder in "output", "user":
        cc.colorize_files(source, server.base / folder / "made.png", tiny)

    def fetch(name):
        url = f"{server.url}/colorize/results/large/{os.fsencode(name).hex()}"
        with urllib.request.urlopen(url) as reply:
            return reply.read()

    assert fetch("made.png") == (server.base / "output" / "made.png").read_bytes()
    for name in "stranger.png", "../user/made.png", server.base / "user" / "made.png":
        with pytest.raises(urllib.error.HTTPError, match="404"):
            fetch(name)
    with pytest.raises(AssertionError, match="outside"):
        server.ask("/colorize/inputs?folder=../user")


def test_cancel_stops_a_folder_and_the_next_run_finishes_it(server, small):
    for number in range(25):
        put(server.base / "input" / "many" / f"{number:02}.png", np.roll(small, number))
    graph = files_graph(inputs="many", output="many", detail="low")
    out, prompt = server.base / "output" / "many", server.queue(graph)
    while not (out / "00.png").exists() and not server.ask(f"/history/{prompt}"):
        time.sleep(0.01)
    server.ask("/interrupt", {})
    assert event(server.wait(prompt), "execution_interrupted")
    assert 0 < len(list(out.iterdir())) < 25
    server.run(graph)
    assert len(list(out.glob("*.png"))) == 25


def test_a_user_uploads_a_folder_follows_the_run_and_sees_the_results(server, small, tmp_path):
    put(tmp_path / "album" / "a <b>#1.png", small)
    put(tmp_path / "album" / "box" / "b.tif", small)
    (tmp_path / "album" / "torn.jpg").write_text("no picture")
    with browser_page(server) as page:
        graph = json.loads((PACK / "workflows" / "folder.json").read_text())
        page.evaluate("graph => app.loadGraphData(graph)", graph)
        page.get_by_text("Choose photos or a film…").click()
        with page.expect_file_chooser() as asked:
            page.get_by_text("Upload a folder…").click()
        asked.value.set_files(tmp_path / "album")
        page.locator(".cz-picker").wait_for(state="detached")
        page.evaluate("""() => {
            window.told = []
            app.api.addEventListener("colorize.notice", ({ detail }) => told.push(detail.text))
        }""")
        assert press_run(page) == "execution_error"
        assert page.evaluate("told")[:2] == ["1 of 3: a <b>#1.png", "2 of 3: torn.jpg"]
        expect(page.locator(".cz-notice")).to_contain_text(str(server.base / "output/colorized"))
        expect(page.locator(".cz-gallery figcaption")).to_have_text(["a <b>#1.png", "b.tif"])
        with page.expect_popup() as opened:
            page.get_by_alt_text("b.tif").click()
        width = opened.value.wait_for_function("document.images[0]?.naturalWidth").json_value()
        assert width == small.shape[1]


def anamorphic(_, track):
    track.codec_context.sample_aspect_ratio = Fraction(4, 3)


def test_the_film_template_keeps_an_odd_size_its_pixel_aspect_and_its_sound(server):
    frames = film([14])[:, :143, :191]
    path = server.base / "input" / "odd.mp4"
    write_tape(path, frames, pixels="yuv444p", sound="aac", prepare=anamorphic)
    graph = api_workflow("film")
    graph[node_of(graph, "LoadVideo")]["inputs"]["file"] = path.name
    graph[node_of(graph, "ColorizeReadFilm")]["inputs"]["frames"] = "5:"
    (result,) = server.files(server.run(graph), node_of(graph, "ColorizeSaveFilm"))
    colored, _ = read_clip(result)
    assert colored.shape == (9, 143, 191, 3) and chroma(colored) > 4
    assert onset(result) == pytest.approx(0.4 - 5 / 25, abs=0.01)
    with av.open(str(result)) as video:
        assert video.streams.video[0].sample_aspect_ratio == Fraction(4, 3)


def test_a_batch_is_saved_in_the_colours_that_a_player_shows_of_hd(tmp_path):
    source = write_tape(tmp_path / "hd.mp4", np.full((2, 720, 64, 1), 128, np.uint8))
    batch, origin = read_film(source, ":", 2**30, no_progress)
    assert batch.mean() == pytest.approx(0.5, abs=0.01)
    green = np.array([40, 180, 60])
    batch[:] = batch.new_tensor(green / 255)
    write_film(target := tmp_path / "out.mp4", origin, batch, 80, no_progress)
    with av.open(str(target)) as video:
        frame = next(video.decode())
    assert frame.colorspace == 1  # BT.709
    assert np.abs(frame.to_ndarray(format="rgb24", src_colorspace="ITU709") - green).max() <= 3
    with pytest.raises(cc.InputError, match="1 frames of 64 x 720, but the film is 2"):
        write_film(tmp_path / "short.mp4", origin, batch[:1], 80, no_progress)
    with pytest.raises(cc.InputError, match="Set frames to 0:1"):
        read_film(source, ":", 2**21, no_progress)
