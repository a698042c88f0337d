/** The widgets of Colorize Compare and Colorize Variations. */
import { button, clamp, element } from "./editor/dom.js";
import { addView, api, app, nodeWithId, onOutput, promptId, widgetOf } from "./host.js";

const LEAST_HEIGHT = 240;

/** @param {Served} served */
function picture({ filename, type }, alt = "") {
  const src = api.apiURL(`/view?${new URLSearchParams({ filename, type })}`);
  return element("img", { src, alt, draggable: false });
}

/**
 * Pictures that fill the node or the screen. A failed run fades them, so that it does not pass for
 * a good one.
 * @param {any} node
 * @param {string} key In the node's `ui`.
 * @param {(shown: any[]) => HTMLElement} draw
 */
function addViewer(node, key, draw) {
  const enlarge = button("Full screen", "Esc goes back", () =>
    document.fullscreenElement ? document.exitFullscreen() : body.requestFullscreen(),
  );
  const body = element("div", { className: "cz-view" }, element("p", {}, "Press Run."));
  addView(node, key, element("div", { className: "cz-frame" }, body), {
    getMinHeight: () => LEAST_HEIGHT,
  });
  onOutput(node, (output) => {
    body.classList.remove("cz-stale");
    if (output[key]) body.replaceChildren(draw(output[key]), enlarge);
  });
  node.setSize([560, 560]);
}

/** @param {Served[]} pair */
function drawPair([before, after]) {
  const left = picture(before, "Before");
  const root = element("div", { className: "cz-pair" }, picture(after, "After"), left);
  root.append(element("div", { className: "cz-line" }));
  root.onpointerdown = root.onpointermove = (event) => {
    if (event.buttons !== 1) return;
    event.stopPropagation();
    root.setPointerCapture(event.pointerId);
    const box = root.getBoundingClientRect();
    root.style.setProperty("--at", `${clamp((event.clientX - box.x) / box.width, 0, 1) * 100}%`);
  };
  return root;
}

/**
 * Gives the seed to the PredictAB that has this node's photo, and runs what follows it.
 * @param {any} node
 * @param {number} seed
 * @returns {Promise<boolean>} Whether there is one.
 */
async function keep(node, seed) {
  /** @type {Record<string, { class_type: string, inputs: Record<string, unknown> }>} */
  const prompt = (await app.graphToPrompt()).output;
  const photo = String(prompt[promptId(node) ?? ""]?.inputs.image);
  const first = Object.keys(prompt).find(
    (id) =>
      prompt[id].class_type === "ColorizePredictAB" && String(prompt[id].inputs.image) === photo,
  );
  if (!first) return false;
  const widget = widgetOf(nodeWithId(first), "seed");
  widget.callback?.((widget.value = seed));
  const following = new Set([first]);
  for (const source of following) {
    for (const [id, { inputs }] of Object.entries(prompt)) {
      const fed = Object.values(inputs).some((each) => Array.isArray(each) && each[0] === source);
      if (fed) following.add(id);
    }
  }
  app.queuePrompt(0, 1, [...following]);
  return true;
}

/**
 * @param {any} node
 * @param {(Served & { seed: number })[]} variations
 */
function drawVariations(node, variations) {
  const root = element("div", { className: "cz-grid" });
  for (const each of variations) {
    const name = `Seed ${each.seed}`;
    const chooser = button("Keep", "Gives this seed to PredictAB, and runs it", async () => {
      for (const other of root.querySelectorAll("button")) other.ariaPressed = "false";
      if (await keep(node, each.seed)) chooser.ariaPressed = "true";
      else label.textContent = `${name}: no PredictAB has this photo`;
    });
    const label = element("span", {}, each.seed ? name : `${name}, the likeliest`);
    const caption = element("figcaption", {}, label, chooser);
    root.append(element("figure", {}, picture(each, name), caption));
  }
  const first = /** @type {HTMLImageElement} */ (root.querySelector("img"));
  first.onload = () => arrange(root, first);
  new ResizeObserver(() => arrange(root, first)).observe(root);
  return root;
}

/**
 * Takes the number of columns that makes the pictures largest.
 * @param {HTMLElement} grid
 * @param {HTMLImageElement} image
 */
function arrange(grid, { naturalWidth, naturalHeight }) {
  const count = grid.children.length;
  const scales = Array.from({ length: count }, (_, index) => {
    const [columns, rows] = [index + 1, Math.ceil(count / (index + 1))];
    const [width, height] = [grid.clientWidth / columns, grid.clientHeight / rows];
    return Math.min(width / naturalWidth, height / naturalHeight);
  });
  grid.style.setProperty("--columns", String(scales.indexOf(Math.max(...scales)) + 1 || 1));
}

app.registerExtension({
  name: "colorize.viewers",
  /** @param {any} node */
  nodeCreated(node) {
    if (node.comfyClass === "ColorizeCompare") addViewer(node, "colorize_pair", drawPair);
    if (node.comfyClass === "ColorizeVariations") {
      addViewer(node, "colorize_variations", (shown) => drawVariations(node, shown));
    }
  },
  setup() {
    api.addEventListener("execution_error", () => {
      for (const view of document.querySelectorAll(".cz-view")) view.classList.add("cz-stale");
    });
  },
});
