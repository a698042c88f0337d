/** A strip at the foot of each node, for what it has to say. ComfyUI shows errors only in a log. */
import { element } from "./editor/dom.js";
import { addView, allNodes, api, app, isOurs, nodeWithId, onOutput } from "./host.js";

const MARGIN = 6;
const MOST_HEIGHT = 200;

/** @type {WeakMap<object, Strip>} By node. */
const strips = new WeakMap();

class Strip {
  height = 0;
  /** How far the node grew to hold the strip. */
  growth = 0;

  /** @param {any} node */
  constructor(node) {
    this.node = node;
    this.text = element("div", { className: "cz-notice", role: "status" });
    this.root = element("div", {}, this.text);
    const height = () => this.height;
    this.widget = addView(node, "colorize-notice", this.root, {
      margin: MARGIN,
      getMinHeight: height,
      getMaxHeight: height,
    });
    // Nodes 2.0 shares spare height among the widgets that have this method.
    this.widget.computeLayoutSize = undefined;
    this.widget.computeSize = () => [0, this.height];
    new ResizeObserver(() => this.fit()).observe(this.text);
  }

  /**
   * @param {string} text
   * @param {string} level
   */
  show(text, level) {
    this.text.textContent = text;
    this.text.dataset.level = level;
    this.root.style.pointerEvents = text ? "" : "none";
  }

  fit() {
    const { node, text } = this;
    if (text.textContent && !text.offsetHeight) return; // out of view
    this.height = text.textContent ? Math.min(text.offsetHeight, MOST_HEIGHT) + 2 * MARGIN : 0;
    if (window.LiteGraph.vueNodesMode) return;
    const own = node.size[1] - this.growth;
    this.growth = Math.max(0, node.computeSize()[1] - own);
    node.setSize([node.size[0], own + this.growth]);
    node.setDirtyCanvas(true, true);
  }
}

/**
 * @param {any} node
 * @param {string} text
 * @param {"info" | "warning" | "error"} level
 */
function show(node, text, level = "info") {
  if (!isOurs(node)) return;
  // Added on first use, so that it comes after every other widget.
  if (text && !strips.has(node)) strips.set(node, new Strip(node));
  strips.get(node)?.show(text, level);
}

/** @param {Record<string, { errors: Refusal[] }>} [refused] By node. */
function showRefusals(refused) {
  for (const [id, { errors }] of Object.entries(refused ?? {})) {
    // The host repeats a node's own sentence for each input that was checked.
    const sentences = errors.map(({ type, message, details }) =>
      type === "custom_validation_failed"
        ? details.replace(/^\S+ - /, "")
        : `${message}: ${details}`,
    );
    show(nodeWithId(id), [...new Set(sentences)].join("\n"), "error");
  }
}

/** No event tells of a prompt that was refused. */
function watchPrompts() {
  const { queuePrompt } = api;
  api.queuePrompt = async (/** @type {unknown[]} */ ...given) => {
    for (const [, node] of allNodes()) show(node, "");
    try {
      const reply = await queuePrompt.apply(api, given);
      showRefusals(reply.node_errors);
      return reply;
    } catch (error) {
      showRefusals(/** @type {any} */ (error).response?.node_errors);
      throw error;
    }
  };
}

app.registerExtension({
  name: "colorize.notices",
  setup() {
    watchPrompts();
    /** @type {Record<string, (detail: any) => void>} */
    const listeners = {
      "colorize.notice": ({ node, text }) => show(nodeWithId(node), text),
      execution_interrupted: ({ node_id }) => show(nodeWithId(node_id), "Cancelled.", "warning"),
      execution_error({ node_id, node_type, exception_message }) {
        const node = nodeWithId(node_id);
        // Another tab may have been opened since.
        if (node?.comfyClass === node_type) show(node, exception_message.trim(), "error");
      },
    };
    for (const [name, listener] of Object.entries(listeners)) {
      api.addEventListener(name, (/** @type {CustomEvent} */ event) => listener(event.detail));
    }
  },
  /** @param {any} node */
  nodeCreated(node) {
    onOutput(node, ({ text, colorize_warning }) =>
      show(node, text?.join?.("\n") ?? "", colorize_warning?.[0] ? "warning" : "info"),
    );
  },
});
