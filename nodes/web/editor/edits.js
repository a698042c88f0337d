/** @type {Size[]} */
export const SIZES = ["part", "object", "figure"];

export const NO_EDITS = '{"points": []}';

/** The edits, which are kept as the text that the workflow stores, and their history. */
export class EditHistory {
  text = NO_EDITS;
  /** @type {Edits} */
  edits = { points: [] };
  /** Whether `text` could be shown. If not, it is kept as it is, and the node says what is wrong. */
  readable = true;
  /** @type {string[]} */
  past = [];
  /** @type {string[]} */
  future = [];

  /** @param {string} text */
  load(text) {
    const edits = parse(text);
    this.text = text;
    this.readable = edits !== null;
    this.edits = edits ?? { points: [] };
  }

  /** Stores what was changed in `edits`. */
  commit() {
    const text = JSON.stringify(this.edits);
    if (text === this.text) return;
    this.past.push(this.text);
    this.future = [];
    this.text = text;
    this.readable = true;
  }

  /** @param {"past" | "future"} direction */
  step(direction) {
    const text = this[direction].pop();
    if (text === undefined) return;
    this[direction === "past" ? "future" : "past"].push(this.text);
    this.load(text);
  }
}

/**
 * @param {Point} point
 * @returns {Spot[]}
 */
export function spotsOf(point) {
  return [point, ...(point.add ?? []), ...(point.subtract ?? [])];
}

/**
 * @param {string} text
 * @returns {Edits | null}
 */
function parse(text) {
  try {
    /** @type {Edits} */
    const edits = JSON.parse(text.trim() || NO_EDITS);
    const placed = edits.points.flatMap(spotsOf).every((spot) => Number.isFinite(spot.x + spot.y));
    return placed ? edits : null;
  } catch {
    return null;
  }
}
