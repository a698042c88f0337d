"""The notices, Rebalance's widgets and the viewers, worked with the mouse in both styles of node."""

import json
import re
from io import BytesIO

import pytest
from comfy_host import PACK, browser_page, open_template, press_run
from helpers import distance
from PIL import Image
from playwright.sync_api import expect

from colorize_core.settings import REBALANCE_NAMES

TEMPLATES = [path.stem for path in (PACK / "workflows").glob("*.json")]
_NODE = "app.graph.nodes.find(node => node.type === 'Colorize' + kind)"
_WIDGET = f"{_NODE}.widgets.find(widget => widget.name === name)"


@pytest.fixture(scope="module")
def browser(server):
    with browser_page(server) as page:
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        yield page


@pytest.fixture(params=[False, True], ids=["classic", "nodes2"])
def page(request, browser):
    switch = "on => app.ui.settings.setSettingValueAsync('Comfy.VueNodes.Enabled', on)"
    browser.evaluate(switch, request.param)
    yield browser
    browser.evaluate(switch, False)


def set_widget(page, kind, name, value):
    page.evaluate(
        f"""([kind, name, value]) => {{
            {_WIDGET}.callback?.({_WIDGET}.value = value)
            app.extensionManager.workflow.activeWorkflow.changeTracker.captureCanvasState()
        }}""",
        [kind, name, value],
    )


def wait_for_widgets(page, kind, **values):
    for name, value in values.items():
        page.wait_for_function(
            f"([kind, name, value]) => {_WIDGET}.value === value", arg=[kind, name, value]
        )


def click_right_end(page, kind, name):
    """Where a number has its arrow, and a switch its knob."""
    if page.evaluate("LiteGraph.vueNodesMode"):
        node = page.locator(f"[data-node-id='{page.evaluate(f'kind => {_NODE}.id', kind)}']")
        row = node.get_by_test_id("node-widget").filter(has_text=name)
        return row.get_by_test_id("increment").or_(row.get_by_role("switch")).click()
    place = f"""([kind, name]) => {{
        const node = {_NODE}, box = app.canvas.canvas.getBoundingClientRect()
        app.canvas.draw(true)
        const [x, y] = app.canvas.ds.convertOffsetToCanvas(
            [node.pos[0] + node.size[0] - 25, node.pos[1] + {_WIDGET}.y + 10])
        return [box.x + x, box.y + y]
    }}"""
    return page.mouse.click(*page.evaluate(place, [kind, name]))


def sent(page, kind):
    nodes = page.evaluate("async () => (await app.graphToPrompt()).output").values()
    return next(node["inputs"] for node in nodes if node["class_type"] == f"Colorize{kind}")


def test_rebalance_shows_the_models_settings_until_one_is_changed(page, dinov2, densenet):
    released = PACK / "tests" / "released" / "workflows-0.1.0" / "colorize.json"
    page.evaluate("graph => app.loadGraphData(graph)", json.loads(released.read_text()))
    wait_for_widgets(page, "Rebalance", **vars(dinov2.config.rebalance))
    set_widget(page, "LoadColorizer", "model", "densenet")
    wait_for_widgets(page, "Rebalance", **(own := vars(densenet.config.rebalance)))
    following = sent(page, "Rebalance")
    assert not any(following[name] for name in REBALANCE_NAMES)

    click_right_end(page, "Rebalance", "gamma1")
    wait_for_widgets(page, "Rebalance", manual=True)
    stepped = own | {"gamma1": round(own["gamma1"] + 0.01, 2), "manual": True}
    assert sent(page, "Rebalance") == following | stepped
    click_right_end(page, "Rebalance", "manual")
    wait_for_widgets(page, "Rebalance", **own)
    assert sent(page, "Rebalance") == following


def test_a_refusal_or_an_error_replaces_the_last_success(page):
    open_template(page, "paper_rebalance")
    error, result = page.locator(".cz-notice[data-level=error]"), page.get_by_alt_text("After")
    assert press_run(page) == "execution_success"
    expect(page.locator(".cz-notice", has_text="outdoor")).to_be_visible()
    expect(result).to_have_css("opacity", "1")

    set_widget(page, "LoadColorizer", "hub", "<b>no</b>")
    assert press_run(page) == "execution_error"
    expect(error).to_contain_text("'<b>no</b>' is not a Hub repository")
    expect(page.locator(".cz-notice", has_text="outdoor")).to_have_count(0)
    expect(result).not_to_have_css("opacity", "1")

    set_widget(page, "LoadColorizer", "hub", "")
    set_widget(page, "PredictAB", "detail", "finest")
    page.get_by_test_id("queue-button").click()
    expect(error).to_contain_text("'finest' not in")


def test_the_first_template_compares_and_its_editor_waits_to_be_asked(page):
    open_template(page, "colorize")
    # The editor would remember a picture with the same settings from the other style's test.
    set_widget(page, "AdjustColor", "warmth", -2 if page.evaluate("LiteGraph.vueNodesMode") else -4)
    assert press_run(page) == "execution_success"
    box = page.locator(".cz-pair").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 4, box["y"] + box["height"] / 2)
    assert page.locator(".cz-line").bounding_box()["x"] == pytest.approx(
        box["x"] + box["width"] / 4, abs=3
    )
    page.wait_for_function(
        "[...document.querySelectorAll('.cz-pair img')].every(i => i.naturalWidth)"
    )
    page.get_by_role("button", name="Show the photo").click()
    expect(page.locator(".cz-veil")).to_be_hidden()


def test_each_run_shows_new_variations_and_keep_saves_one(browser, server):
    open_template(browser, "variations")
    set_widget(browser, "Variations", "count", 2)
    for labels in ["Seed 0", "Seed 1"], ["Seed 2", "Seed 3"]:
        assert press_run(browser) == "execution_success"
        expect(browser.locator(".cz-grid figcaption")).to_contain_text(labels)
    chosen = browser.locator(".cz-grid figure").last
    shown = BytesIO(browser.request.get(chosen.locator("img").evaluate("i => i.src")).body())
    assert press_run(browser, chosen.get_by_role("button")) == "execution_success"
    saved = max((server.base / "output").glob("variation_*"))
    assert distance(Image.open(saved), Image.open(shown)) < 1.5
    assert sent(browser, "PredictAB")["seed"] == 3
    expect(browser.locator(".cz-grid figcaption")).to_contain_text(labels)


def test_the_search_finds_the_nodes_by_everyday_words(browser):
    browser.evaluate("app.loadGraphData({nodes: [], links: [], version: 0.4})")
    browser.mouse.dblclick(800, 500)
    search = browser.get_by_role("combobox", name="Add a node")
    for words in "saturation", "warmth", "black and white", "old photo":
        search.fill("KSampler")
        expect(browser.get_by_role("option").filter(has_text="AdjustColor")).to_have_count(0)
        search.fill(words)
        expect(browser.get_by_role("option").filter(has_text="AdjustColor")).to_be_visible()
    browser.keyboard.press("Escape")


def test_each_template_has_a_description_and_the_first_comes_first(browser):
    browser.get_by_role("button", name="Templates").first.click()
    for name in TEMPLATES:
        card = browser.get_by_test_id(f"template-workflow-{name}")
        expect(card.locator("p")).to_have_text(re.compile(r"(\S+ ){5,}"))
    expect(browser.get_by_test_id(re.compile("^template-workflow-")).first).to_contain_text(
        "Start here"
    )
    browser.keyboard.press("Escape")
