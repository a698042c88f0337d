"""Works the editor in a browser, with the mouse."""

import base64
import io
import json

import numpy as np
from comfy_host import PACK
from PIL import Image

_NODE = "app.graph.nodes.find(node => node.type === '{}')"


class EditorPage:
    def __init__(self, page, nodes2):
        self.page, self.body = page, page.locator(".cz-editor")
        page.evaluate(
            "on => app.ui.settings.setSettingValueAsync('Comfy.VueNodes.Enabled', on)", nodes2
        )
        self.open(json.loads((PACK / "workflows" / "editor.json").read_text()))

    def open(self, workflow):
        self.page.evaluate("graph => app.loadGraphData(graph)", workflow)
        self.body.wait_for()

    def choose_photo(self, name):
        """`name` is in the host's input folder."""
        self.page.evaluate(
            f"""name => {{
                const widget = {_NODE.format("LoadImage")}.widgets[0]
                if (!widget.options.values.includes(name)) widget.options.values.push(name)
                widget.callback(widget.value = name)
                app.extensionManager.workflow.activeWorkflow.changeTracker.captureCanvasState()
            }}""",
            name,
        )

    def show_photo(self):
        self.button("Show the photo").click()
        self.page.wait_for_function(
            "() => !/Show the photo|Preparing/.test(document.querySelector('.cz-veil').textContent)"
        )
        self.settle()

    def button(self, name):
        return self.body.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()
        self.settle()

    def key(self, name):
        self.page.keyboard.press(name)
        self.settle()

    def settle(self):
        self.page.wait_for_function(
            "() => document.querySelector('.cz-editor').ariaBusy === 'false'"
        )

    def on_screen(self, x, y):
        box = self.body.locator(".cz-picture").bounding_box()
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def click(self, x, y):
        self.page.mouse.click(*self.on_screen(x, y))
        self.settle()

    def drag(self, start, end):
        start, end = self.on_screen(*start), self.on_screen(*end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()
        self.settle()

    def picture(self):
        source = self.body.locator(".cz-picture img").first.get_attribute("src")
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))))

    def outline(self):
        return self.body.locator("path").get_attribute("d")

    def points(self):
        return json.loads(self.page.evaluate(f"{_NODE.format('ColorizeEditor')}.widgets[0].value"))[
            "points"
        ]

    def workflow(self):
        return self.page.evaluate("async () => (await app.graphToPrompt()).workflow")
