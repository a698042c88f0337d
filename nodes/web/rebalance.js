/**
 * Rebalance's widgets show the model's own settings. Such a widget is saved as 0, so that it goes on
 * following the model, until the user changes a number and so turns `manual` on.
 */
import { allNodes, api, app, isOurs, onOutput, widgetOf } from "./host.js";

/** @typedef {Record<string, number>} Settings */

/** @type {WeakMap<object, OwnSettings>} By node. */
const byNode = new WeakMap();
/** @type {Record<string, Settings>} By model: the shipped ones, and those that have run. */
const known = {};

/**
 * The name of the model whose colour reaches this node.
 * @param {any} node
 * @returns {string}
 */
function modelOf(node) {
  for (const seen = new Set(); node && !seen.has(node); ) {
    seen.add(node);
    if (node.comfyClass === "ColorizeLoadColorizer") {
      return widgetOf(node, "hub").value.trim() || widgetOf(node, "model").value;
    }
    const slots = ["ab", "colorizer", ""].map((name) => node.findInputSlot?.(name) ?? -1);
    node = node.getInputNode?.(slots.find((slot) => slot >= 0) ?? 0);
  }
  return "";
}

class OwnSettings {
  /** While ComfyUI fills a new node, a 0 is a saved one and no choice of the user's. */
  loading = true;
  /** @type {Map<any, number>} Each widget that follows the model, and what it was made to show. */
  following = new Map();

  /** @param {any} node */
  constructor(node) {
    this.node = node;
    this.manual = widgetOf(node, "manual");
    this.numbers = Object.keys(Object.values(known)[0]).map((name) => widgetOf(node, name));
    for (const widget of this.numbers) this.watch(widget);
    this.manual.callback = () => this.loading || this.switchOver();

    const { onSerialize } = node;
    node.onSerialize = (/** @type {{ widgets_values: unknown[] }} */ saved) => {
      onSerialize?.call(node, saved);
      for (const widget of this.numbers) {
        saved.widgets_values[node.widgets.indexOf(widget)] = this.saved(widget);
      }
    };
    onOutput(node, ({ colorize_own }) => {
      if (!colorize_own) return;
      known[modelOf(node)] ??= colorize_own[0];
      this.refresh();
    });
    setTimeout(() => {
      this.loading = false;
      const zeros = this.manual.value ? [] : this.numbers.filter((widget) => !widget.value);
      this.follow(zeros);
    });
  }

  /** @param {any} widget */
  watch(widget) {
    const { callback } = widget;
    widget.value = 0;
    widget.serializeValue = () => this.saved(widget);
    widget.callback = (/** @type {unknown[]} */ ...given) => {
      const wired = this.node.isInputConnected(this.node.findInputSlot(widget.name));
      if (this.loading || wired) return; // the stock callback would raise a 0 to the minimum
      callback?.apply(widget, given);
      this.following.clear();
      this.manual.value = true;
    };
  }

  /** @param {any} widget */
  saved(widget) {
    return this.following.get(widget) === widget.value ? 0 : widget.value;
  }

  switchOver() {
    this.follow(this.manual.value ? [] : this.numbers);
  }

  /** @param {any[]} widgets */
  follow(widgets) {
    const own = known[modelOf(this.node)] ?? Object.values(known)[0];
    this.following = new Map(widgets.map((widget) => [widget, own[widget.name]]));
    for (const [widget, value] of this.following) widget.value = value;
    this.node.setDirtyCanvas(true);
  }

  refresh() {
    this.follow([...this.following.keys()].filter((widget) => !this.saved(widget)));
  }
}

app.registerExtension({
  name: "colorize.rebalance",
  /**
   * @param {unknown} _
   * @param {any} definition
   */
  beforeRegisterNodeDef(_, definition) {
    if (definition.name === "ColorizeRebalance") {
      Object.assign(known, definition.input.optional.manual[1].own);
    }
  },
  /** @param {any} node */
  nodeCreated(node) {
    if (isOurs(node) && widgetOf(node, "manual")) byNode.set(node, new OwnSettings(node));
  },
  setup() {
    api.addEventListener("graphChanged", () => {
      for (const [, node] of allNodes()) byNode.get(node)?.refresh();
    });
  },
});
