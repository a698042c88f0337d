/** The edits, as docs/guidance.md describes them. */
type Size = "part" | "object" | "figure";
interface Spot {
  x: number;
  y: number;
  size?: Size;
}
interface Point extends Spot {
  /** Missing until the user has chosen one; such a point is never stored. */
  color?: string;
  lightness?: boolean;
  frame?: number;
  add?: Spot[];
  subtract?: Spot[];
  name?: string;
}
interface Edits {
  points: Point[];
  photo?: string;
}

/** What the node sends when it has run. */
interface Shown {
  session: string;
  frames: number[];
  photo: string;
  mostSpots: number;
}
interface Selected {
  outline: [number, number][][];
  likely: string[];
}
interface Answer {
  before?: string;
  after?: string;
  foreign?: boolean;
  selection?: Selected;
}

type Tool = "pick" | "add" | "subtract" | "dropper";
interface Marker {
  spot: Spot;
  point: Point;
  sign: string;
  active: boolean;
}

/** ComfyUI's front end, which ships no types to extensions. */
interface Window {
  comfyAPI: { app: { app: any }; api: { api: any } };
}
