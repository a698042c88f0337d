/** A dialog that chooses a file or folder in ComfyUI's input folder, or uploads one to it. */
import { button, element } from "../editor/dom.js";
import { api } from "../host.js";

const MOST_LISTED = 500;

export class Picker {
  /** @type {string[]} The folder that is shown. */
  path = [];
  /** @type {Listing} */
  listing = { root: "", folders: [], media: [], edits: [] };

  /**
   * @param {string} title
   * @param {"media" | "edits"} kind Of the files that it lists.
   * @param {(path: string) => void} onChoice
   */
  constructor(title, kind, onChoice) {
    this.kind = kind;
    this.onChoice = onChoice;
    this.place = element("p");
    this.filter = element("input", { type: "search", placeholder: "Filter by name" });
    this.filter.oninput = () => this.draw();
    this.list = element("div", { className: "cz-list" });
    this.status = element("p", { role: "status" });
    const buttons = element(
      "div",
      { className: "cz-buttons" },
      button("Use this whole folder", "With its subfolders", () => this.choose(this.path)),
      button("Upload files…", "Copies them from this computer", () => this.ask(false)),
      button("Upload a folder…", "Copies it from this computer", () => this.ask(true)),
      button("Cancel", "", () => this.dialog.close()),
    );
    const parts = [element("h2", {}, title), this.place, this.filter, this.list, this.status];
    this.dialog = element("dialog", { className: "cz-picker" }, ...parts, buttons);
    this.dialog.onclose = () => this.dialog.remove();
    this.dialog.onkeydown = (event) => event.stopPropagation(); // from ComfyUI's shortcuts
  }

  open() {
    document.body.append(this.dialog);
    this.dialog.showModal();
    this.enter([]);
  }

  /** @param {string[]} path */
  async enter(path) {
    await this.reporting(async () => {
      this.listing = await listing(path);
      this.path = path;
      this.filter.value = "";
      this.draw();
    });
  }

  draw() {
    const { path, listing } = this;
    const matches = (/** @type {string} */ name) =>
      name.toLowerCase().includes(this.filter.value.toLowerCase());
    const [folders, files] = [listing.folders.filter(matches), listing[this.kind].filter(matches)];
    const rows = [
      ...folders.map(
        (name) => () => button(`${name}/`, "Opens this folder", () => this.enter([...path, name])),
      ),
      ...files.map((name) => () => button(name, "", () => this.choose([...path, name]))),
    ];
    const up = path.length ? [button("↑ Back", "", () => this.enter(path.slice(0, -1)))] : [];
    this.place.textContent = [listing.root, ...path].join("/");
    this.list.replaceChildren(...up, ...rows.slice(0, MOST_LISTED).map((row) => row()));
    const cut = rows.length > MOST_LISTED ? ` The first ${MOST_LISTED} are listed.` : "";
    this.status.textContent = `Folders: ${folders.length}. Files: ${files.length}.${cut}`;
  }

  /** @param {string[]} path */
  choose(path) {
    this.onChoice(path.join("/"));
    this.dialog.close();
  }

  /** @param {boolean} webkitdirectory */
  ask(webkitdirectory) {
    const input = element("input", { type: "file", multiple: true, webkitdirectory });
    input.onchange = () => this.reporting(() => this.upload([...(input.files ?? [])]));
    input.click();
  }

  /**
   * Several files go into a new folder, so that the run takes those and no others.
   * @param {File[]} given
   */
  async upload(given) {
    const files = given.filter((file) => !/(^|\/)\./.test(file.webkitRelativePath || file.name));
    if (!files.length) throw new Error("There is nothing to upload.");
    const [own] = files[0].webkitRelativePath.split("/");
    const isOne = !own && files.length === 1;
    const folder = isOne ? this.path : [...this.path, await unusedName(this.path, own || "photos")];
    let name = "";
    for (const [number, file] of files.entries()) {
      if (!this.dialog.open) return;
      this.status.textContent = `Uploading ${number + 1} of ${files.length}: ${file.name}`;
      const below = file.webkitRelativePath.split("/").slice(1, -1);
      name = await send(file, [...folder, ...below], this.listing.root);
    }
    this.choose(isOne ? [...folder, name] : folder);
  }

  /** @param {() => Promise<void>} work */
  async reporting(work) {
    try {
      await work();
    } catch (error) {
      this.status.textContent = /** @type {Error} */ (error).message;
    }
  }
}

/**
 * @param {string[]} path
 * @returns {Promise<Listing>}
 */
async function listing(path) {
  const query = new URLSearchParams({ folder: path.join("/") });
  const answer = await (await api.fetchApi(`/colorize/inputs?${query}`)).json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

/**
 * @param {string[]} path
 * @param {string} wanted
 */
async function unusedName(path, wanted) {
  const taken = (await listing(path)).folders.map((name) => name.toLowerCase());
  let name = wanted;
  for (let number = 2; taken.includes(name.toLowerCase()); number++) name = `${wanted} ${number}`;
  return name;
}

/**
 * Returns the name that ComfyUI gave it, which replaces no file.
 * @param {File} file
 * @param {string[]} folder
 * @param {string} root
 * @returns {Promise<string>}
 */
async function send(file, folder, root) {
  const body = new FormData();
  body.append("image", file, file.name);
  body.append("subfolder", folder.join("/"));
  const reply = await api.fetchApi("/upload/image", { method: "POST", body }).catch(() => null);
  if (reply?.ok) return (await reply.json()).name;
  throw new Error(
    `${file.name} was not uploaded; it may be over ComfyUI's limit, 100 MB unless raised. ` +
      `Copy it into ${root} instead.`,
  );
}
