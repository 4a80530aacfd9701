// The files on one side of a case: adding them, choosing their pages, and seeing the ink used.

import { fetchJson } from "./api.js";
import { createButton, createElement } from "./dom.js";
import { collectDroppedFiles, renameScreenshot } from "./files.js";
import { formatPages, openSelectionDialog, parsePages } from "./selection_dialog.js";

const lists = [];
// Previews are requested one at a time, so that they never block a comparison.
let previewQueue = Promise.resolve();

class Sample {
  regions = [];
  #latestRequestId = 0;

  constructor(file, list) {
    this.file = file;
    this.list = list;
    const createInput = (placeholder) =>
      createElement("input", { placeholder, dir: "auto", onchange: () => this.handleChange() });
    this.pages = createInput("All, or such as 1,3-4");
    this.text = createInput("Only if it differs");
    this.thumbnail = createElement("img", { alt: "", hidden: true });
    this.state = createElement("p", { className: "hint", role: "status" }, "Reading…");
    this.pagesLabel = createElement("label", { hidden: true }, createElement("span"), this.pages);
    this.textLabel = createElement("label", {}, "What this one says", this.text);
    const handleViewClick = () => this.#openViewer();
    this.viewButton = createButton("View and mark regions", handleViewClick, `View and mark regions: ${file.name}`);
    this.item = createElement(
      "li",
      {},
      createElement("div", { className: "thumbnail", onclick: () => this.viewButton.click() }, this.thumbnail),
      createElement(
        "div",
        {},
        createElement("bdi", { className: "name" }, file.name),
        this.state,
        this.pagesLabel,
        this.textLabel,
        createElement(
          "div",
          { className: "row" },
          this.viewButton,
          createButton("Remove", () => list.remove(this), `Remove ${file.name}`),
        ),
      ),
    );
  }

  get selection() {
    const defaultText = this.list.text;
    const text = defaultText === null ? "" : this.text.value.trim() || defaultText;
    return { pages: this.pages.value.trim(), regions: this.regions, text: text || null };
  }

  /** The preview of `page`, by default the first selected one. */
  inspectPage(page = null, signal = null) {
    const body = new FormData();
    body.append("file", this.file);
    body.append("selection", JSON.stringify(this.selection));
    body.append("method", this.list.method);
    if (page) body.append("page", page);
    return fetchJson("/api/inspect", body, signal);
  }

  #openViewer() {
    const dialog = openSelectionDialog({
      name: this.file.name,
      getSelection: () => ({ pages: parsePages(this.pages.value), regions: this.regions }),
      setSelection: (field, value) => {
        if (field === "pages") this.pages.value = formatPages(value);
        else this.regions = value;
        this.list.onchange();
      },
      loadScan: (page, signal) => {
        const body = new FormData();
        body.append("file", this.file);
        body.append("page", page);
        return fetchJson("/api/scan", body, signal);
      },
      loadInk: (page, signal) => this.inspectPage(page, signal),
    });
    dialog.addEventListener("close", () => this.refreshPreview());
  }

  handleChange() {
    this.list.onchange();
    this.refreshPreview();
  }

  refreshPreview() {
    this.textLabel.hidden = this.list.text === null;
    const requestId = ++this.#latestRequestId;
    previewQueue = previewQueue.then(async () => {
      if (requestId !== this.#latestRequestId || !this.item.isConnected) return;
      await this.inspectPage().then(
        (view) => this.#showPreview(view),
        (error) => this.#showError(error.message),
      );
    });
  }

  #showPreview(view) {
    Object.assign(this.thumbnail, { src: view.ink, hidden: false });
    this.pagesLabel.hidden = view.pages < 2;
    this.pagesLabel.firstChild.textContent = `Pages to use, of ${view.pages}`;
    const regionCount = this.regions.length;
    const regions = "Only the marked regions of the chosen pages are used.";
    const pagePrefix = view.pages > 1 ? `Page ${view.page}: ` : "";
    this.state.className = view.reason ? "caution" : "hint";
    this.state.textContent = `${pagePrefix}${view.reason ?? "Handwriting found."} ${regionCount ? regions : ""}`;
  }

  #showError(message) {
    this.thumbnail.hidden = true;
    this.state.className = "problem";
    this.state.textContent = message;
  }
}

export class SampleList {
  samples = [];
  method = "free-text";
  /** The default transcription of its images; null if the method takes none. */
  text = null;

  /** `onchange` is called whenever what would be sent has changed. */
  constructor(section, onchange = () => {}) {
    this.section = section;
    this.onchange = onchange;
    this.fileInput = section.querySelector("input[type=file]");
    this.fileInput.onchange = () => {
      this.add(this.fileInput.files);
      this.fileInput.value = "";
    };
    section.ondragover = () => section.classList.add("receiving");
    section.ondragleave = () => section.classList.remove("receiving");
    section.ondrop = async ({ dataTransfer }) => {
      section.classList.remove("receiving");
      this.add(await collectDroppedFiles(dataTransfer));
    };
    lists.push(this);
  }

  add(files) {
    for (const file of files) {
      const sample = new Sample(file, this);
      this.samples.push(sample);
      this.section.querySelector(".files").append(sample.item);
      sample.handleChange();
    }
  }

  remove(sample) {
    this.samples.splice(this.samples.indexOf(sample), 1);
    sample.item.remove();
    this.fileInput.focus();
    this.onchange();
  }

  setMethod(method, text = null) {
    if (method === this.method && text === this.text) return;
    Object.assign(this, { method, text });
    for (const sample of this.samples) sample.refreshPreview();
  }

  /** Adds the files as `name`, and the chosen part of each as `name_selections`. */
  appendTo(body, name) {
    for (const sample of this.samples) {
      body.append(name, sample.file);
      body.append(`${name}_selections`, JSON.stringify(sample.selection));
    }
  }
}

window.addEventListener("paste", (event) => {
  const visibleLists = lists.filter((list) => list.section.checkVisibility());
  const list =
    visibleLists.find((list) => list.section.matches(":focus-within")) ??
    visibleLists.find((list) => list.section.matches(":hover")) ??
    visibleLists.find((list) => !list.samples.length) ??
    visibleLists.at(-1);
  if (!list || !event.clipboardData.files.length) return;
  event.preventDefault();
  list.add([...event.clipboardData.files].map(renameScreenshot));
});
