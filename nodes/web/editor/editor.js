import { Controls } from "./controls.js";
import { button, element } from "./dom.js";
import { EditHistory, SIZES, spotsOf } from "./edits.js";
import { Viewer } from "./viewer.js";

const PAUSE = 500; // milliseconds without a change, after which a sharper picture is drawn

/**
 * @typedef {object} Host
 * @property {(question: object) => Promise<Answer | null>} ask Null if the session has ended.
 * @property {() => void} run Runs the node, and what it needs.
 * @property {() => void} changed
 * @property {() => string} fileName
 */

/** The editor's state, and what each action does to it. */
export class Editor {
  history = new EditHistory();
  /** @type {Shown | null} */
  shown = null;
  /** @type {Point | null} The selected point. It joins the edits once it has a colour. */
  point = null;
  /** @type {Spot | null} That point, or one of the spots that it adds or subtracts. */
  spot = null;
  /** @type {Tool} */
  tool = "pick";
  problem = "";
  foreign = false;
  /** What the server was last asked for each part of the view, so that nothing is asked twice. */
  drawn = { before: "", after: "", selection: "" };
  running = false;
  busy = false;
  sharp = false;
  timer = 0;

  /** @param {Host} host */
  constructor(host) {
    this.host = host;
    this.viewer = new Viewer({
      click: (spot, event) => this.click(spot, event),
      select: ({ point, spot }) => this.select(point, spot),
      move: ({ point, spot }, to) => {
        Object.assign(spot, to);
        this.commit();
        this.select(point, spot);
      },
      zoom: () => this.sharpenSoon(),
    });
    this.controls = new Controls(this);
    this.veil = element("div", { className: "cz-veil" });
    this.viewer.root.append(this.veil);
    // While an input has the focus, ComfyUI leaves Delete and Ctrl+Z to it.
    this.keys = element("input", {
      className: "cz-keys",
      readOnly: true,
      ariaLabel: "Editor keys",
    });
    this.body = element(
      "div",
      { className: "cz-editor" },
      this.controls.top,
      this.viewer.root,
      this.controls.bottom,
      this.keys,
    );
    this.body.onpointerdown = (event) => event.button === 0 && event.stopPropagation();
    this.body.addEventListener(
      "pointerdown",
      // Later, since the browser first moves the focus itself.
      ({ target }) =>
        (target instanceof HTMLInputElement && target.type === "color") ||
        setTimeout(() => this.keys.focus({ preventScroll: true })),
      true,
    );
    this.body.onkeydown = (event) => this.press(event);
    this.root = element("div", { className: "cz-root" }, this.body);
    this.dialog = element("dialog", { className: "cz-large" });
    this.dialog.onclose = () => {
      this.root.append(this.body);
      this.dialog.remove();
      this.update();
    };
    this.update();
  }

  get frame() {
    return this.shown?.frames[this.controls?.frames.valueAsNumber] ?? 0;
  }

  /** @param {string} text */
  load(text) {
    if (text === this.history.text) return;
    this.history.load(text);
    this.select(null);
  }

  /** @param {Shown | null} shown Null until the node has run on its present inputs. */
  show(shown) {
    if (shown?.photo !== this.shown?.photo) this.point = this.spot = null;
    this.shown = shown;
    this.update();
  }

  /**
   * Follows ComfyUI's runs. Its own error dialog does not show the message.
   * @param {boolean} running
   */
  setRunning(running, problem = "") {
    this.running = running;
    this.problem = problem;
    this.drawControls();
  }

  showFrame() {
    this.select(null);
  }

  /**
   * @param {Point | null} point
   * @param {Spot | null} spot
   */
  select(point, spot = point) {
    [this.point, this.spot, this.tool] = [point, spot, "pick"];
    if (point?.color) this.controls.lightness.checked = point.lightness === true;
    else this.controls.lightness.checked = true;
    this.update();
  }

  /**
   * @param {Spot} spot
   * @param {PointerEvent} event
   */
  click(spot, event) {
    const tool = event.shiftKey ? "add" : event.altKey ? "subtract" : this.tool;
    const { point, shown } = this;
    if (!shown || !this.veil.hidden) return;
    if (point && tool === "dropper") {
      this.controls.palette.use(this.viewer.colorAt(spot));
    } else if (this.history.edits.points.flatMap(spotsOf).length >= shown.mostSpots) {
      this.problem = `There can be at most ${shown.mostSpots} points. Delete some.`;
      this.controls.update();
    } else if (point && (tool === "add" || tool === "subtract")) {
      (point[tool] ??= []).push(spot);
      this.spot = spot;
      this.commit();
    } else {
      this.select(shown.frames.length > 1 ? { ...spot, frame: this.frame } : spot);
    }
  }

  /** @param {Tool} tool */
  toggle(tool) {
    this.tool = this.tool === tool ? "pick" : tool;
    this.update();
  }

  /**
   * @param {string} color
   * @param {boolean} lightness
   */
  setColor(color, lightness) {
    if (!this.point) return;
    if (!this.point.color) this.history.edits.points.push(this.point);
    this.point.color = color;
    this.tool = "pick";
    this.setLightness(lightness);
  }

  /** @param {boolean} lightness */
  setLightness(lightness) {
    if (this.point) this.point.lightness = lightness || undefined;
    this.controls.lightness.checked = lightness;
    this.commit();
  }

  /** @param {1 | -1} step */
  resize(step) {
    if (this.spot) this.spot.size = SIZES[SIZES.indexOf(this.spot.size ?? "object") + step];
    this.commit();
  }

  remove() {
    const { point, spot, history } = this;
    if (!point) return;
    history.edits.points = history.edits.points.filter((each) => each !== spot);
    point.add &&= point.add.filter((each) => each !== spot);
    point.subtract &&= point.subtract.filter((each) => each !== spot);
    this.commit();
    this.select(point === spot ? null : point);
  }

  clear() {
    this.history.edits = { points: [] };
    this.commit();
  }

  /** @param {"past" | "future"} direction */
  step(direction) {
    this.history.step(direction);
    this.host.changed();
    this.select(null);
  }

  /** Stores the edits as those of the photo that is shown. */
  commit() {
    const { edits } = this.history;
    edits.photo = edits.points.length ? this.shown?.photo : undefined;
    this.history.commit();
    this.host.changed();
    this.update();
  }

  download() {
    const text = JSON.stringify(this.history.edits, null, 1);
    const href = `data:application/json,${encodeURIComponent(text)}`;
    element("a", { href, download: this.host.fileName() }).click();
  }

  toggleLarge() {
    if (this.dialog.open) return this.dialog.close();
    this.dialog.append(this.body);
    document.body.append(this.dialog);
    this.dialog.showModal();
    this.update();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const [key, command] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
    if (command && (key === "z" || key === "y"))
      this.step(key === "y" || event.shiftKey ? "future" : "past");
    else if (key === "delete" || key === "backspace") this.remove();
    else if (key === "escape" && this.point) this.select(null);
    else if (key === "escape" && this.dialog.open) this.dialog.close();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  update() {
    this.sharp = false;
    this.problem = "";
    this.drawControls();
    this.drawPicture();
  }

  drawControls() {
    const { point, spot, frame } = this;
    const here = this.history.edits.points.filter((each) => (each.frame ?? frame) === frame);
    const markers = [...new Set(point ? [...here, point] : here)].flatMap((each) =>
      (each === point ? spotsOf(each) : [each]).map((own) => ({
        point: each,
        spot: own,
        active: own === spot,
        sign: own === each ? "" : each.add?.includes(own) ? "+" : "−",
      })),
    );
    const notice = this.notice();
    this.veil.replaceChildren(...notice);
    this.veil.hidden = !notice.length;
    this.viewer.drawMarkers(notice.length ? [] : markers);
    this.controls.update();
  }

  /** What must be settled before the picture can be edited. */
  notice() {
    const clear = button("Start afresh", "Delete the points", () => this.clear());
    if (!this.history.readable)
      return [element("p", {}, "The stored points cannot be read."), clear];
    if (!this.shown && this.running) return [element("p", {}, "Preparing the photo…")];
    if (!this.shown)
      return [button("Show the photo", "Runs the nodes up to this one", this.host.run)];
    if (!this.foreign) return [];
    const text = "The points were made on another photo, so they are not used.";
    return [element("p", {}, text), clear, button("Use them here", "", () => this.commit())];
  }

  sharpenSoon() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      if (this.sharp || !this.viewer.enlarged) return;
      this.sharp = true;
      this.drawPicture();
    }, PAUSE);
  }

  /** Asks for whatever has changed. One question at a time, so quick changes do not pile up. */
  async drawPicture() {
    const { shown, point, frame, sharp, viewer } = this;
    if (!point) {
      viewer.drawOutline([]);
      this.controls.palette.suggest([]);
      this.drawn.selection = "";
    }
    if (this.busy || !shown) return;
    const { x, y, size, add, subtract } = point ?? {};
    const wanted = {
      before: true,
      after: this.history.edits,
      selection: point && { x, y, size, add, subtract, color: "black" },
    };
    /** @type {Record<string, unknown>} */
    const question = {};
    for (const part of /** @type {const} */ (["before", "after", "selection"])) {
      const key = JSON.stringify([shown.session, frame, wanted[part]]);
      const asked = sharp && part !== "selection" ? `${key} sharp` : key;
      if (!wanted[part] || this.drawn[part].startsWith(asked)) continue;
      this.drawn[part] = asked;
      question[part] = wanted[part];
    }
    if (!Object.keys(question).length) return this.sharpenSoon();

    // A sharp picture is slow, so a change need not wait for it; it is dropped if one comes.
    const drawn = this.drawn.after;
    this.setBusy(!sharp);
    try {
      const answer = await this.host.ask({ ...question, session: shown.session, frame, sharp });
      if (!answer) this.shown = null;
      else if (drawn === this.drawn.after) await this.take(answer);
    } catch (error) {
      this.problem = error instanceof Error ? error.message : String(error);
    }
    if (sharp) return;
    this.setBusy(false);
    this.drawControls();
    this.drawPicture();
  }

  /** @param {boolean} busy */
  setBusy(busy) {
    this.busy = busy;
    this.body.ariaBusy = String(busy);
  }

  /** @param {Answer} answer */
  async take({ before, after, foreign, selection }) {
    if (selection && this.point) {
      this.viewer.drawOutline(selection.outline);
      this.controls.palette.suggest(selection.likely);
    }
    if (before) this.viewer.before.src = before;
    if (after) {
      this.foreign = foreign === true;
      this.viewer.after.src = after;
      await this.viewer.after.decode();
    }
  }
}
