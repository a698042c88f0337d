/** What makes the templates easy to read, and that a workflow's file cannot hold. */
import { app, isOurs, rootGraph } from "./host.js";

/** In the template browser's order. It shows two lines and no hyphens, or else repeats the name. */
const DESCRIPTIONS = new Map([
  ["colorize", "Start here: colour a black and white photo, compare, adjust and save."],
  ["editor", "Click a coat, a car or a wall, and choose its colour."],
  ["variations", "See six other plausible colourings at once, and keep one."],
  ["hints", "Paint dabs of colour in the mask editor. Each fills its object."],
  ["reference", "Take the colours from a colour photo of the same people or place."],
  ["album", "Colour each print on an album page, and cut each one out."],
  ["folder", "Colour a whole folder of scans, or a film of any length."],
  ["film", "Colour a short film without flicker, and keep its sound."],
  ["paper_rebalance", "The model of Gain et al. 2023, without and with its rebalancer."],
]);
const WIRES = { COLORIZE_AB: "#ff9f43", COLORIZE_MODEL: "#b39ddb", COLORIZE_SCENE: "#7fd1b9" };
const TOOLBARS = [70, 180]; // the room that they take at the left and the top
const PACK = decodeURIComponent(new URL(".", import.meta.url).pathname.split("/").at(-2) ?? "");

/** @param {any} store */
function watch(store) {
  if (store.$id !== "workflowTemplates") return;
  const describe = () => {
    const all = store.enhancedTemplates ?? [];
    const places = [...all.keys()].filter((place) => all[place].sourceModule === PACK);
    const names = [...DESCRIPTIONS.keys()];
    const ours = places.map((place) => all[place]);
    ours.sort((a, b) => names.indexOf(a.name) - names.indexOf(b.name));
    for (const [index, template] of ours.entries()) {
      template.description = DESCRIPTIONS.get(template.name) ?? template.description;
      all[places[index]] = template;
    }
  };
  describe();
  store.$subscribe(describe, { flush: "sync", detached: true });
}

/**
 * ComfyUI leaves such wide margins round a template that a laptop shows its nodes without text.
 * @param {{ pos: number[], size: number[] }[]} nodes
 */
function fillWindow(nodes) {
  const [left, top] = [0, 1].map((i) => Math.min(...nodes.map((n) => n.pos[i])) - TOOLBARS[i]);
  const [right, bottom] = [0, 1].map((i) => Math.max(...nodes.map((n) => n.pos[i] + n.size[i])));
  app.canvas.ds.fitToBounds([left, top, right - left, bottom - top], { zoom: 0.94 });
  app.canvas.setDirty(true, true);
}

app.registerExtension({
  name: "colorize.templates",
  afterConfigureGraph() {
    const { default_connection_color_byType, constructor } = app.canvas;
    for (const colors of [default_connection_color_byType, constructor.link_type_colors]) {
      for (const [type, color] of Object.entries(WIRES)) colors[type] ||= color;
    }
    const { nodes, extra } = rootGraph();
    const noted = nodes.some((/** @type {any} */ node) => node.title === "How to use");
    document.body.classList.toggle("cz-template", noted && nodes.some(isOurs));
    if (extra.colorize_fit) fillWindow(nodes);
    delete extra.colorize_fit; // from now on the view is the user's
  },
  setup() {
    // The front end has no hook for this. If its store moves, the names are shown as before.
    const root = /** @type {any} */ (document.getElementById("vue-app"));
    const stores = root?.__vue_app__?.config.globalProperties.$pinia;
    stores?._s?.forEach(watch);
    stores?.use((/** @type {any} */ { store }) => watch(store));
  },
});
