/** A picture in one of ComfyUI's folders. */
interface Served {
  filename: string;
  type: string;
}
/** Why ComfyUI would not run a node. */
interface Refusal {
  type: string;
  message: string;
  details: string;
}
interface Window {
  LiteGraph: any;
}
