import { clamp, element } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const DRAG = 4; // pixels that a click may move
const MOST_ZOOM = 24;

/** The picture with its outline and markers. It zooms, pans and compares. */
export class Viewer {
  after = element("img", { alt: "The colorized photo", draggable: false });
  before = element("img", { alt: "", className: "cz-before", draggable: false });
  outline = document.createElementNS(SVG, "path");
  markers = element("div", { className: "cz-markers" });
  picture = element("div", { className: "cz-picture" });
  root = element("div", { className: "cz-viewer" }, this.picture);
  zoom = 1;
  /** The place in the picture that is at the middle of the view. */
  middle = { x: 0.5, y: 0.5 };

  /**
   * @param {object} on
   * @param {(spot: Spot, event: PointerEvent) => void} on.click
   * @param {(marker: Marker) => void} on.select
   * @param {(marker: Marker, to: Spot) => void} on.move
   * @param {() => void} on.zoom
   */
  constructor(on) {
    this.on = on;
    const drawing = document.createElementNS(SVG, "svg");
    drawing.setAttribute("viewBox", "0 0 1 1");
    drawing.setAttribute("preserveAspectRatio", "none");
    drawing.append(this.outline);
    this.picture.append(this.after, this.before, drawing, this.markers);
    this.after.onload = () => this.layOut();
    new ResizeObserver(() => this.layOut()).observe(this.root);
    this.root.onpointerdown = (event) => this.press(event);
    this.root.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.compare(0);
  }

  /** @param {number} share How much of the width, from the left, shows the photo as it was. */
  compare(share) {
    this.before.style.clipPath = `inset(0 ${100 - 100 * share}% 0 0)`;
  }

  /** @param {Selected["outline"]} lines */
  drawOutline(lines) {
    this.outline.setAttribute("d", lines.map((line) => `M${line.join("L")}Z`).join(""));
  }

  /** @param {Marker[]} markers */
  drawMarkers(markers) {
    this.markers.replaceChildren(
      ...markers.map((marker) => {
        const title = String(marker.point.name ?? "Click to change, drag to move");
        const dot = element("div", { className: "cz-marker", title }, marker.sign);
        dot.classList.toggle("cz-active", marker.active);
        dot.style.backgroundColor = marker.point.color ?? "";
        place(dot, marker.spot);
        dot.onpointerdown = (event) =>
          track(event, {
            drag: (now) => place(dot, this.spotAt(now)),
            drop: (now) => this.on.move(marker, this.spotAt(now)),
            click: () => this.on.select(marker),
          });
        return dot;
      }),
    );
  }

  /** @param {Spot} spot */
  colorAt(spot) {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    const { naturalWidth, naturalHeight } = this.after;
    context?.drawImage(this.after, 0.5 - spot.x * naturalWidth, 0.5 - spot.y * naturalHeight);
    const rgb = [...(context?.getImageData(0, 0, 1, 1).data ?? [])].slice(0, 3);
    return `#${rgb.map((level) => level.toString(16).padStart(2, "0")).join("")}`;
  }

  /** Whether the picture is shown larger than it was drawn. */
  get enlarged() {
    return this.picture.offsetWidth * devicePixelRatio > 1.2 * this.after.naturalWidth;
  }

  /**
   * @param {number} factor
   * @param {Spot} around The place that stays where it is.
   */
  zoomBy(factor, around = this.middle) {
    const zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    const shrink = this.zoom / zoom;
    this.zoom = zoom;
    this.middle = {
      x: around.x + (this.middle.x - around.x) * shrink,
      y: around.y + (this.middle.y - around.y) * shrink,
    };
    this.layOut();
    this.on.zoom();
  }

  layOut() {
    const { clientWidth, clientHeight } = this.root;
    const shape = this.after.naturalWidth / this.after.naturalHeight;
    if (!shape || !clientWidth || !clientHeight) return;
    const width = Math.min(clientWidth, clientHeight * shape) * this.zoom;
    const height = width / shape;
    const [x, y] = [clientWidth / width, clientHeight / height].map((n) => Math.min(n, 1) / 2);
    this.middle = { x: clamp(this.middle.x, x, 1 - x), y: clamp(this.middle.y, y, 1 - y) };
    Object.assign(this.picture.style, {
      width: `${width}px`,
      height: `${height}px`,
      left: `${clientWidth / 2 - this.middle.x * width}px`,
      top: `${clientHeight / 2 - this.middle.y * height}px`,
    });
  }

  /** @param {MouseEvent} event */
  spotAt(event) {
    const { left, top, width, height } = this.picture.getBoundingClientRect();
    const [x, y] = [(event.clientX - left) / width, (event.clientY - top) / height];
    return { x: +clamp(x, 0, 1).toFixed(4), y: +clamp(y, 0, 1).toFixed(4) };
  }

  /** @param {PointerEvent} event */
  press(event) {
    const [start, { width, height }] = [this.middle, this.picture.getBoundingClientRect()];
    const onPicture = event.target !== this.root;
    track(event, {
      drag: (now) => {
        this.middle = {
          x: start.x - (now.clientX - event.clientX) / width,
          y: start.y - (now.clientY - event.clientY) / height,
        };
        this.layOut();
      },
      click: (now) => onPicture && this.on.click(this.spotAt(event), now),
    });
  }

  /** @param {WheelEvent} event */
  wheel(event) {
    event.preventDefault();
    event.stopPropagation();
    this.zoomBy(Math.exp(-clamp(event.deltaY, -120, 120) / 400), this.spotAt(event));
  }
}

/**
 * @param {HTMLElement} dot
 * @param {Spot} spot
 */
function place(dot, spot) {
  dot.style.left = `${100 * spot.x}%`;
  dot.style.top = `${100 * spot.y}%`;
}

/**
 * Follows a press of the main button until its release, and tells a click from a drag.
 * @param {PointerEvent} press
 * @param {Partial<Record<"drag" | "drop" | "click", (event: PointerEvent) => unknown>>} on
 */
function track(press, on) {
  if (press.button !== 0) return;
  press.stopPropagation();
  const ended = new AbortController();
  const options = { capture: true, signal: ended.signal };
  let dragged = false;
  /** @param {PointerEvent} event */
  const move = (event) => {
    dragged ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > DRAG;
    if (dragged) on.drag?.(event);
  };
  /** @param {PointerEvent} event */
  const release = (event) => {
    ended.abort();
    (dragged ? on.drop : on.click)?.(event);
  };
  window.addEventListener("pointermove", move, options);
  window.addEventListener("pointerup", release, options);
  window.addEventListener("pointercancel", () => ended.abort(), options);
}
