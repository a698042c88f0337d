import { button, element } from "./dom.js";
import { SIZES } from "./edits.js";
import { Palette, row } from "./palette.js";

/** @type {Record<Tool, string>} */
const PROMPTS = {
  pick: "Choose a colour for the outlined thing.",
  add: "Click what should have this colour too.",
  subtract: "Click what should not have this colour.",
  dropper: "Click a colour in the picture.",
};

/** The buttons round the picture. They only show an editor's state and call its methods. */
export class Controls {
  status = element("div", { className: "cz-status", role: "status" });
  lightness = element("input", { type: "checkbox", checked: true });
  frames = element("input", { type: "range", min: "0", value: "0", ariaLabel: "Frame" });

  /** @param {import("./editor.js").Editor} editor */
  constructor(editor) {
    this.editor = editor;
    const { viewer } = editor;
    this.palette = new Palette(
      (color, hueOnly) => editor.setColor(color, !hueOnly && this.lightness.checked),
      () => editor.toggle("dropper"),
    );
    this.undo = button("Undo", "Ctrl+Z", () => editor.step("past"));
    this.redo = button("Redo", "Ctrl+Y", () => editor.step("future"));
    this.export = button("Export", "Save the points for --edits", () => editor.download());
    this.large = button("Large view", "Fill the window", () => editor.toggleLarge());
    this.smaller = button("Smaller", "Select only a part", () => editor.resize(-1));
    this.larger = button("Larger", "Select the whole figure", () => editor.resize(1));
    this.add = button("+ Add", "Or Shift+click", () => editor.toggle("add"));
    this.subtract = button("− Remove", "Or Alt+click", () => editor.toggle("subtract"));
    this.lightness.onchange = () => editor.setLightness(this.lightness.checked);
    this.frames.onchange = () => editor.showFrame();
    this.frameRow = row("Frame", this.frames);

    const compare = element("input", {
      type: "range",
      value: "100",
      ariaLabel: "Before and after",
    });
    compare.oninput = () => viewer.compare(1 - compare.valueAsNumber / 100);
    this.top = element(
      "div",
      { className: "cz-row" },
      this.undo,
      this.redo,
      "Before",
      compare,
      "After",
      button("−", "Zoom out", () => viewer.zoomBy(1 / 1.6)),
      button("+", "Zoom in; drag to pan", () => viewer.zoomBy(1.6)),
      this.export,
      this.large,
    );

    const title =
      "On: the thing becomes as light or dark as the colour. Off: only its hue changes.";
    this.palette.rows[2].append(
      element("span", { className: "cz-gap" }),
      element("label", { title }, this.lightness, "Match lightness"),
    );
    this.forPoint = element(
      "fieldset",
      {},
      ...this.palette.rows,
      row(
        "Area",
        this.smaller,
        this.larger,
        this.add,
        this.subtract,
        element("span", { className: "cz-gap" }),
        button("Delete", "Delete the selected point", () => editor.remove()),
        button("Done", "Hide the outline", () => editor.select(null)),
      ),
    );
    this.bottom = element(
      "div",
      { className: "cz-panel" },
      this.frameRow,
      this.status,
      this.forPoint,
    );
  }

  update() {
    const { point, spot, tool, history, shown, problem, frame } = this.editor;
    const size = SIZES.indexOf(spot?.size ?? "object");
    this.undo.disabled = !history.past.length;
    this.redo.disabled = !history.future.length;
    this.export.disabled = !history.edits.points.length;
    this.large.textContent = this.editor.dialog.open ? "Close" : "Large view";
    this.forPoint.disabled = !point;
    this.smaller.disabled = size === 0;
    this.larger.disabled = size === SIZES.length - 1;
    this.add.ariaPressed = String(tool === "add");
    this.subtract.ariaPressed = String(tool === "subtract");
    this.palette.dropper.ariaPressed = String(tool === "dropper");
    this.palette.show(point?.color);
    this.frames.max = String((shown?.frames.length ?? 1) - 1);
    this.frameRow.hidden = this.frames.max === "0";
    this.frameRow.children[0].textContent = `Frame ${frame}`;
    this.status.classList.toggle("cz-problem", problem !== "");
    const next =
      point?.color && tool === "pick"
        ? "Try another colour, or click the next thing."
        : PROMPTS[tool];
    this.status.textContent =
      problem || (point ? next : "Click a thing in the picture to colour it.");
  }
}
