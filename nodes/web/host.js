/** What the widgets need from ComfyUI's front end. */
import { element } from "./editor/dom.js";

export const { app } = window.comfyAPI.app;
export const { api } = window.comfyAPI.api;

/** @type {WeakMap<object, ((output: any) => void)[]>} By node. */
const watchers = new WeakMap();

export const rootGraph = () => app.rootGraph ?? app.graph;

/** @param {any} node */
export const isOurs = (node) => node?.comfyClass?.startsWith("Colorize");

/**
 * Every node, with its id in a prompt, which names the subgraphs that it lies in.
 * @param {any} graph
 * @returns {[string, any][]}
 */
export function allNodes(graph = rootGraph(), prefix = "") {
  return graph.nodes.flatMap((/** @type {any} */ node) => [
    [`${prefix}${node.id}`, node],
    ...(node.subgraph ? allNodes(node.subgraph, `${prefix}${node.id}:`) : []),
  ]);
}

/** @param {any} node */
export const promptId = (node) => allNodes().find(([, each]) => each === node)?.[0];

/** @param {unknown} id In a prompt. */
export const nodeWithId = (id) => allNodes().find(([each]) => each === String(id))?.[1];

/**
 * @param {any} node
 * @param {string} name
 */
export const widgetOf = (node, name) =>
  node.widgets?.find((/** @type {any} */ widget) => widget.name === name);

/**
 * Calls back with the node's `ui` after a run, and again when ComfyUI has made the node anew, as it
 * does on undo and on a change of tab.
 * @param {any} node
 * @param {(output: any) => void} callback
 */
export function onOutput(node, callback) {
  watchers.set(node, [...(watchers.get(node) ?? []), callback]);
}

/**
 * A widget that only shows something, and is in neither the workflow nor the prompt.
 * @param {any} node
 * @param {string} name
 * @param {HTMLElement} root
 * @param {object} options
 */
export function addView(node, name, root, options) {
  const widget = node.addDOMWidget(name, name, root, {
    hideOnZoom: false,
    serialize: false,
    ...options,
  });
  widget.serialize = false;
  return widget;
}

/** @param {URL} url */
export function addStyles(url) {
  document.head.append(element("link", { rel: "stylesheet", href: url.href }));
}

/**
 * @param {any} node
 * @param {any} output
 */
function deliver(node, output) {
  for (const callback of watchers.get(node) ?? []) callback(output ?? {});
}

app.registerExtension({
  name: "colorize.host",
  init() {
    addStyles(new URL("nodes.css", import.meta.url));
    api.addEventListener("executed", (/** @type {CustomEvent} */ { detail }) =>
      deliver(nodeWithId(detail.display_node ?? detail.node), detail.output),
    );
  },
  /** @param {Record<string, unknown>} outputs */
  onNodeOutputsUpdated(outputs) {
    for (const [, node] of allNodes()) {
      const key = node.graph === rootGraph() ? node.id : `${node.graph.id}:${node.id}`;
      if (outputs[key]) deliver(node, outputs[key]);
    }
  },
});
