import { button, element } from "./dom.js";

const RECENT = "colorize.recentColors";
const MOST_RECENT = 8;
/** Dyes as they look on cloth, which is duller than on a screen. */
const COMMON = {
  Black: "#1e1e20",
  Charcoal: "#45484d",
  Ivory: "#ece5d3",
  Khaki: "#b3a17a",
  Brown: "#634630",
  Olive: "#5f6238",
  Green: "#34603f",
  Teal: "#336b70",
  "Pale blue": "#a3bcd6",
  Blue: "#3f629c",
  Navy: "#26304f",
  Plum: "#5e3a5e",
  Pink: "#d9a3ab",
  Red: "#a52a30",
  Burgundy: "#66222f",
  Gold: "#c19a45",
};

/** The colours to choose from: the model's, recent ones, common ones, a picker and an eyedropper. */
export class Palette {
  likely = element("span", { className: "cz-swatches cz-likely" });
  recent = element("span", { className: "cz-swatches cz-recent" });
  picker = element("input", { type: "color", title: "Any colour" });

  /**
   * @param {(color: string, hueOnly: boolean) => void} choose
   * @param {() => void} drop Starts the eyedropper.
   */
  constructor(choose, drop) {
    this.choose = choose;
    this.dropper = button("Eyedropper", "Take a colour from the picture", drop);
    this.picker.onchange = () => this.use(this.picker.value);
    const common = Object.entries(COMMON).map(([name, color]) => this.swatch(color, name));
    this.rows = [
      row(
        "Likely",
        this.likely,
        element("span", { className: "cz-gap" }),
        this.picker,
        this.dropper,
      ),
      row("Common", element("span", { className: "cz-swatches cz-common" }, ...common)),
      row("Recent", this.recent),
    ];
  }

  /** @param {string[]} colors */
  suggest(colors) {
    this.likely.replaceChildren(...colors.map((color) => this.swatch(color, color, true)));
  }

  /** @param {string | undefined} current */
  show(current) {
    if (/^#[0-9a-f]{6}$/i.test(current ?? "")) this.picker.value = String(current);
    this.recent.replaceChildren(...recentColors().map((color) => this.swatch(color, color)));
  }

  /**
   * @param {string} color
   * @param {boolean} hueOnly The colour was made at the thing's own lightness.
   */
  use(color, hueOnly = false) {
    const colors = [color, ...recentColors().filter((each) => each !== color)];
    localStorage.setItem(RECENT, colors.slice(0, MOST_RECENT).join(" "));
    this.choose(color, hueOnly);
  }

  /**
   * @param {string} color
   * @param {string} name
   */
  swatch(color, name, hueOnly = false) {
    const swatch = button("", name, () => this.use(color, hueOnly));
    swatch.style.backgroundColor = color;
    return swatch;
  }
}

/** They are kept by the browser, so that one dress can be worn through an album. */
function recentColors() {
  return localStorage.getItem(RECENT)?.match(/#[0-9a-f]{6}/g) ?? [];
}

/**
 * @param {string} label
 * @param {...Node} children
 */
export function row(label, ...children) {
  const heading = element("span", { className: "cz-label" }, label);
  return element("div", { className: "cz-row" }, heading, ...children);
}
