/** The panel of Colorize Files: buttons that pick its input, and its results. */
import { button, element } from "../editor/dom.js";
import { addStyles, addView, api, app, nodeWithId, onOutput, widgetOf } from "../host.js";
import { Gallery } from "./gallery.js";
import { Picker } from "./picker.js";

const NODE_SIZE = [560, 640];

/** @type {WeakMap<object, Gallery>} By node. */
const galleries = new WeakMap();

/**
 * @param {any} node
 * @param {string} name The widget that it fills.
 * @param {"media" | "edits"} kind
 * @param {string} title
 */
function pickButton(node, name, kind, title) {
  const fill = (/** @type {string} */ path) => {
    const widget = widgetOf(node, name);
    widget.value = path;
    widget.callback?.(path);
    node.setDirtyCanvas(true, true);
  };
  return button(`${title}…`, `Fills in ${name}`, () => new Picker(title, kind, fill).open());
}

/**
 * Only Nodes 2.0 folds advanced widgets away by itself. Here a changed one stays in view.
 * @param {any} node
 */
function foldButton(node) {
  const { required, optional } = node.constructor.nodeData.input;
  const advanced = node.widgets.filter((/** @type {any} */ widget) => widget.options.advanced);
  const isChanged = (/** @type {any} */ { name, value }) => {
    const [, spec] = required[name] ?? optional[name];
    // Until `manual` is on, Rebalance's numbers show the model's own.
    if (name in Object.values(optional.manual[1].own)[0]) return widgetOf(node, "manual").value;
    return value !== (spec.default ?? spec.options[0]);
  };
  const fold = () => {
    for (const widget of advanced) {
      const isWired = node.getSlotFromWidget(widget)?.link ?? null;
      widget.hidden = !node.showAdvanced && !isChanged(widget) && isWired === null;
    }
    toggle.ariaExpanded = String(Boolean(node.showAdvanced));
    toggle.textContent = node.showAdvanced ? "Fewer settings" : "More settings";
  };
  const toggle = button("", "Every other setting of the colorize command", () => {
    const spare = node.size[1] - node.computeSize()[1];
    node.showAdvanced = toggle.ariaExpanded !== "true";
    fold();
    node.setSize([node.size[0], node.computeSize()[1] + Math.max(0, spare)]);
    node.setDirtyCanvas(true, true);
  });
  toggle.className = "cz-fold";
  const { onConfigure } = node;
  node.onConfigure = (/** @type {unknown[]} */ ...given) => {
    onConfigure?.apply(node, given);
    fold();
  };
  fold();
  return toggle;
}

app.registerExtension({
  name: "colorize.files",
  init() {
    addStyles(new URL("files.css", import.meta.url));
    api.addEventListener("colorize.results", (/** @type {CustomEvent} */ { detail }) => {
      const gallery = galleries.get(nodeWithId(detail.node));
      if (detail.more) gallery?.add(detail.results);
      else gallery?.show(detail.results);
    });
  },
  /** @param {any} node */
  nodeCreated(node) {
    if (node.comfyClass !== "ColorizeFiles") return;
    const gallery = new Gallery();
    galleries.set(node, gallery);
    onOutput(node, (output) => gallery.show(output.colorize_results ?? []));
    const buttons = element(
      "div",
      { className: "cz-buttons" },
      pickButton(node, "inputs", "media", "Choose photos or a film"),
      pickButton(node, "edits", "edits", "Choose edits"),
      foldButton(node),
    );
    const root = element(
      "div",
      { className: "cz-files" },
      element("div", {}, buttons, gallery.root),
    );
    addView(node, "colorize-files", root, { getMinHeight: () => 240 });
    node.setSize(NODE_SIZE);
  },
});
