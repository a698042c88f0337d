/** Puts the editor into ComfyUI, as the widget of the Colorize Editor node. */
import { addStyles, api, app, promptId } from "../host.js";
import { Editor } from "./editor.js";
import { NO_EDITS } from "./edits.js";

const WIDGET = "COLORIZE_EDITOR";
const NODE_SIZE = [600, 800];

/** @type {WeakMap<object, Editor>} By node. */
const editors = new WeakMap();
/**
 * What nodes showed, by their inputs: ComfyUI makes a node anew on its own undo or a change of tab.
 * @type {Map<string, Shown>}
 */
const remembered = new Map();

/**
 * The nodes that feed the editor, with their settings.
 * @param {any} node
 * @returns {Promise<{ class_type: string, inputs: Record<string, unknown> }[]>}
 */
async function upstream(node) {
  const { output } = await app.graphToPrompt();
  const ids = new Set([promptId(node)]);
  for (const id of ids) {
    for (const input of Object.values(output[id ?? ""]?.inputs ?? {})) {
      if (Array.isArray(input) && input[0] in output) ids.add(input[0]);
    }
  }
  return [...ids]
    .slice(1)
    .map((id) => ({ class_type: output[id ?? ""].class_type, inputs: output[id ?? ""].inputs }));
}

/** @param {object} question */
async function ask(question) {
  const reply = await api.fetchApi("/colorize/editor", {
    method: "POST",
    body: JSON.stringify(question),
  });
  if (reply.status === 410) return null;
  const answer = await reply
    .json()
    .catch(() => ({ error: "ComfyUI could not draw this. See its log." }));
  if (answer.error) throw new Error(answer.error);
  return answer;
}

/**
 * @param {any} node
 * @param {string} name
 */
function addEditor(node, name) {
  let photoName = "edits";
  const editor = new Editor({
    ask,
    run: () => {
      // With no text at all, the node only passes its input on.
      if (!editor.history.text.trim()) editor.load(NO_EDITS);
      app.queuePrompt(0, 1, [promptId(node)]);
    },
    changed: () => {
      widget.callback?.(widget.value);
      const tracker = app.extensionManager?.workflow?.activeWorkflow?.changeTracker;
      (tracker?.captureCanvasState ?? tracker?.checkState)?.call(tracker);
    },
    fileName: () => `${photoName}.json`,
  });
  editors.set(node, editor);
  const widget = node.addDOMWidget(name, WIDGET, editor.root, {
    getValue: () => editor.history.text,
    setValue: (/** @type {unknown} */ text) =>
      editor.load(typeof text === "string" ? text : JSON.stringify(text)),
    getMinHeight: () => 480,
    hideOnZoom: false,
  });

  /** @param {Shown} [shown] From a run that has just ended. */
  async function refresh(shown) {
    if (!node.graph) return;
    const nodes = await upstream(node);
    const key = JSON.stringify(nodes);
    if (shown) remembered.set(key, shown);
    const file = nodes.find((each) => each.class_type === "LoadImage")?.inputs.image;
    photoName = typeof file === "string" ? file.replace(/^.*\/|\.[^.]*$/g, "") : "edits";
    const now = remembered.get(key) ?? null;
    if (now !== editor.shown) editor.show(now);
  }
  /** @type {Record<string, (event: CustomEvent) => unknown>} */
  const listeners = {
    graphChanged: () => refresh(),
    execution_start: () => editor.setRunning(true),
    execution_success: () => editor.setRunning(false),
    execution_interrupted: () => editor.setRunning(false),
    execution_error: ({ detail }) => editor.setRunning(false, detail.exception_message),
  };
  const { onAdded, onRemoved, onExecuted } = node;
  node.onAdded = (/** @type {unknown[]} */ ...given) => {
    onAdded?.apply(node, given);
    for (const entry of Object.entries(listeners)) api.addEventListener(...entry);
    setTimeout(() => refresh()); // once the rest of the graph is there
  };
  node.onRemoved = () => {
    onRemoved?.call(node);
    for (const entry of Object.entries(listeners)) api.removeEventListener(...entry);
    editor.dialog.close();
  };
  node.onExecuted = (/** @type {{ colorize_editor?: Shown[] } | null} */ output) => {
    onExecuted?.call(node, output);
    refresh(output?.colorize_editor?.[0]);
  };
  return { widget };
}

app.registerExtension({
  name: "colorize.editor",
  init() {
    addStyles(new URL("editor.css", import.meta.url));
  },
  getCustomWidgets: () => ({ [WIDGET]: addEditor }),
  /** @param {any} node */
  nodeCreated(node) {
    if (editors.has(node)) node.setSize(NODE_SIZE);
  },
});
