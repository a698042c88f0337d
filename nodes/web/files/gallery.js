/** The results of Colorize Files: thumbnails that open them at full size, or a film's player. */
import { element } from "../editor/dom.js";
import { api } from "../host.js";

const MOST_SHOWN = 60;

/**
 * @param {Result} result
 * @param {"small" | "large"} size
 */
function address({ key, version }, size) {
  return api.apiURL(`/colorize/results/${size}/${key}?${new URLSearchParams({ version })}`);
}

/** @param {Result} result */
function figure(result) {
  const [small, large] = [address(result, "small"), address(result, "large")];
  const link = () => element("a", { href: large, target: "_blank", title: "Opens at full size" });
  const [picture, caption] = [link(), link()];
  picture.append(element("img", { loading: "lazy", src: small, alt: result.name }));
  caption.append(result.name);
  const shown = result.plays
    ? element("video", { preload: "metadata", controls: true, poster: small, src: large })
    : picture;
  return element("figure", {}, shown, element("figcaption", {}, caption));
}

export class Gallery {
  root = element("div", { className: "cz-gallery", tabIndex: 0 });
  /** @type {Map<string, HTMLElement>} By address, so that a film that is playing plays on. */
  figures = new Map();

  constructor() {
    // Nodes 2.0 leaves the wheel only to a marked element that has the focus.
    this.root.dataset.captureWheel = "true";
    this.root.onpointerenter = () => {
      if (!document.activeElement?.matches("input, textarea"))
        this.root.focus({ preventScroll: true });
    };
  }

  /** @param {Result[]} results */
  show(results) {
    const wanted = new Set(results.map((result) => address(result, "large")));
    for (const key of this.figures.keys()) if (!wanted.has(key)) this.remove(key);
    this.add(results);
  }

  /** @param {Result[]} results */
  add(results) {
    const { root, figures } = this;
    const isAtEnd = root.scrollTop + root.clientHeight >= root.scrollHeight - 20;
    for (const result of results) {
      const key = address(result, "large");
      if (!figures.has(key)) figures.set(key, root.appendChild(figure(result)));
    }
    for (const key of [...figures.keys()].slice(0, -MOST_SHOWN)) this.remove(key);
    if (isAtEnd) root.scrollTop = root.scrollHeight;
  }

  /** @param {string} key */
  remove(key) {
    this.figures.get(key)?.remove();
    this.figures.delete(key);
  }
}
