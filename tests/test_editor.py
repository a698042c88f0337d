"""The editor node in a real ComfyUI server, worked with the mouse in a real browser."""

import json
import urllib.error
import urllib.request

import numpy as np
import pytest
from comfy_host import api_workflow, browser_page, node_of, press_run
from editor_page import EditorPage
from helpers import ab, distance, lab
from PIL import Image
from skimage import data

import colorize_core as cc

SUIT, FURTHER, FACE, FLAG = (0.27, 0.68), (0.42, 0.82), (0.395, 0.24), (0.08, 0.3)
MARKUP = '<img src="x" onerror="window.ran = true">'


def near(picture, place):
    row, column = int(place[1] * picture.shape[0]), int(place[0] * picture.shape[1])
    return picture[row - 6 : row + 6, column - 6 : column + 6]


def is_green(picture, place):
    return ab(near(picture, place))[..., 0].mean() < -12


def edited(edits):
    graph = api_workflow("editor")
    graph[node_of(graph, "ColorizeEditor")]["inputs"]["edits"] = json.dumps(edits)
    return graph


@pytest.fixture(params=[False, True], ids=["classic", "nodes2"])
def editor(request, server):
    with browser_page(server, (1600, 1000)) as page:
        yield EditorPage(page, request.param)
    server.ask("/settings", {"Comfy.VueNodes.Enabled": False})


def test_a_photo_is_finished_with_the_mouse(editor, server):
    outputs = set((server.base / "output").rglob("*"))
    editor.show_photo()
    plain = editor.picture()
    color_a_thing(editor, plain)
    change_the_selection(editor)
    move_delete_and_undo(editor, plain)
    look_closely(editor)
    assert set((server.base / "output").rglob("*")) == outputs
    run_and_export(editor, server)
    reopen_and_change_the_photo(editor, server)


def color_a_thing(editor, plain):
    editor.click(*SUIT)
    assert editor.outline() and not editor.points()
    assert editor.body.locator(".cz-likely button").count() == 5
    editor.press("Green")
    assert is_green(editor.picture(), SUIT) and is_green(editor.picture(), FURTHER)
    assert distance(near(editor.picture(), FACE), near(plain, FACE)) < 1
    (point,) = editor.points()
    assert (point["x"], point["y"]) == pytest.approx(SUIT, abs=0.01)

    editor.body.get_by_label("Match lightness").uncheck()
    editor.settle()
    assert np.abs(lab(editor.picture()) - lab(plain))[..., 0].mean() < 1
    editor.click(*FLAG)
    editor.press("Eyedropper")
    editor.click(*FURTHER)
    assert is_green(editor.picture(), FLAG) and is_green(editor.picture(), SUIT)
    editor.press("Delete")
    assert len(editor.points()) == 1 and not is_green(editor.picture(), FLAG)


def change_the_selection(editor):
    editor.click(*SUIT)  # on its marker
    editor.press("Larger")
    assert is_green(editor.picture(), FACE)
    editor.press("− Remove")  # noqa: RUF001
    editor.click(*FACE)
    assert not is_green(editor.picture(), FACE) and is_green(editor.picture(), SUIT)
    editor.page.keyboard.down("Shift")
    editor.click(*FLAG)
    editor.page.keyboard.up("Shift")
    assert is_green(editor.picture(), FLAG)
    for _ in range(3):
        editor.press("Undo")
    assert editor.points()[0].keys() == {"x", "y", "color"}


def move_delete_and_undo(editor, plain):
    editor.drag(SUIT, FLAG)
    assert is_green(editor.picture(), FLAG) and not is_green(editor.picture(), FURTHER)
    editor.key("Delete")
    assert not editor.points() and distance(editor.picture(), plain) < 0.1
    editor.key("Control+z")
    editor.key("Control+z")
    assert is_green(editor.picture(), SUIT) and not is_green(editor.picture(), FLAG)


def look_closely(editor):
    def width():
        return editor.on_screen(1, 0)[0] - editor.on_screen(0, 0)[0]

    small = width()
    editor.press("Large view")
    editor.page.mouse.move(*editor.on_screen(*FACE))
    for _ in range(4):
        editor.page.mouse.wheel(0, -120)
    editor.page.wait_for_timeout(300)
    assert width() > 3 * small
    left = editor.on_screen(0, 0)[0]
    editor.drag(FACE, (FACE[0] - 0.05, FACE[1]))
    assert editor.on_screen(0, 0)[0] < left - 20 and not editor.outline()
    editor.click(*FACE)
    editor.press("Pink")
    assert (editor.points()[1]["x"], editor.points()[1]["y"]) == pytest.approx(FACE, abs=0.003)
    editor.press("Undo")
    editor.body.get_by_label("Before and after").click()
    hidden = editor.body.locator(".cz-before").evaluate("image => image.style.clipPath")
    assert 40 < float(hidden.split()[1].rstrip("%")) < 60
    editor.press("Close")


def run_and_export(editor, server):
    assert press_run(editor.page) == "execution_success"
    saved = max((server.base / "output").glob("edited*"))
    assert distance(Image.open(saved), editor.picture()) < 2
    with editor.page.expect_download() as download:
        editor.press("Export")
    assert download.value.suggested_filename == "colorize_sample.json"
    photo = Image.open(server.base / "input" / "colorize_sample.jpg")
    assert distance(Image.open(saved), cc.colorize(photo, edits=download.value.path())) < 1


def reopen_and_change_the_photo(editor, server):
    workflow = editor.workflow()
    (node,) = (node for node in workflow["nodes"] if node["type"] == "ColorizeEditor")
    stored = json.loads(node["widgets_values"][0])
    stored["points"][0]["name"] = MARKUP
    node["widgets_values"][0] = json.dumps(stored)
    editor.open(workflow)
    assert editor.body.locator(".cz-marker").get_attribute("title") == MARKUP
    assert not editor.page.evaluate("window.ran")

    Image.fromarray(data.camera()).save(server.base / "input" / "another.png")
    editor.choose_photo("another.png")
    editor.show_photo()
    assert "another photo" in editor.body.inner_text() and not is_green(
        editor.picture(), (0.2, 0.7)
    )
    editor.press("Use them here")
    assert "another photo" not in editor.body.inner_text()
    assert ab(editor.picture())[..., 0].min() < -12


def test_each_photo_of_a_batch_has_its_own_points(server):
    with browser_page(server, (1600, 1000)) as page:
        editor = EditorPage(page, nodes2=False)
        page.evaluate("""() => {
            const [load] = app.graph.findNodesByType("LoadImage")
            const repeat = LiteGraph.createNode("RepeatImageBatch")
            app.graph.add(repeat)
            repeat.widgets[0].value = 2
            for (const link of load.outputs[0].links.map(id => app.graph.links.get(id)))
                repeat.connect(0, app.graph.getNodeById(link.target_id), link.target_slot)
            load.connect(0, repeat, 0)
        }""")
        editor.show_photo()
        editor.click(*SUIT)
        editor.press("Green")
        assert is_green(editor.picture(), SUIT)
        slider = editor.body.get_by_label("Frame")
        slider.click(position={"x": slider.bounding_box()["width"] - 5, "y": 5})
        editor.settle()
        assert not is_green(editor.picture(), SUIT)
        editor.click(*FLAG)
        editor.press("Navy")
        assert [point["frame"] for point in editor.points()] == [0, 1]


def test_points_from_another_photo_are_not_applied_and_the_node_says_so(server):
    point = {"x": SUIT[0], "y": SUIT[1], "color": "green"}
    for photo, applied in ({}, True), ({"photo": "0a" * 50 + "f0" * 50}, False):
        entry = server.run(graph := edited({"points": [point]} | photo))
        assert is_green(server.picture(entry, node_of(graph, "SaveImage")), SUIT) == applied
        assert ("text" in entry["outputs"][node_of(graph, "ColorizeEditor")]) != applied


def test_the_node_explains_bad_edits_and_never_takes_them_for_a_path(server, tmp_path):
    (path := tmp_path / "edits.json").write_text('{"points": []}')
    graph = edited(None)
    graph[node_of(graph, "ColorizeEditor")]["inputs"]["edits"] = str(path)
    assert "not JSON" in server.refusal(graph)


def test_the_route_refuses_bad_questions(server):
    graph = edited({"points": []})
    (shown,) = server.run(graph)["outputs"][node_of(graph, "ColorizeEditor")]["colorize_editor"]
    good = {"session": shown["session"], "frame": 0}
    assert server.ask("/colorize/editor", good | {"before": True})["before"].startswith(
        "data:image"
    )
    for body, status in (
        (b"[1", 400),
        ({"session": ["x"]}, 400),
        ({"session": "unknown"}, 410),
        (good | {"frame": 1}, 400),
        (good | {"frame": [0]}, 400),
        (good | {"after": "edits.json"}, 400),
        (good | {"selection": {"x": 2, "y": 0, "color": "red"}}, 400),
    ):
        sent = body if isinstance(body, bytes) else json.dumps(body).encode()
        with pytest.raises(urllib.error.HTTPError) as refusal:
            urllib.request.urlopen(server.url + "/colorize/editor", sent)
        assert refusal.value.code == status and json.load(refusal.value)["error"]
