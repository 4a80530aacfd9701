// The dialog in which a user chooses a file's pages, marks its regions and mends its word cuts.

import "./page_viewer.js";
import { Component, html, live, nothing, openDialog } from "./ui.js";

const EDGES = ["left", "top", "right", "bottom"];
const MAX_PAGES = 10_000;

const isSameBox = (a, b) => [...EDGES, "page", "text"].every((key) => a[key] === b[key]);

/** Page numbers from a list such as "1,3-5"; null if it is malformed. */
export function parsePages(text) {
  const numbers = new Set();
  for (const part of text.split(/[,;]/).filter((part) => part.trim())) {
    const [, first, last = first] = part.match(/^\s*(\d+)\s*(?:[-–]\s*(\d+)\s*)?$/) ?? [];
    if (!(1 <= +first && +first <= +last && +last <= MAX_PAGES)) return null;
    for (let number = +first; number <= +last; number++) numbers.add(number);
  }
  return [...numbers].sort((a, b) => a - b);
}

export function formatPages(pages) {
  const numbers = new Set(pages);
  const lasts = pages.filter((page) => !numbers.has(page + 1));
  const firsts = pages.filter((page) => !numbers.has(page - 1));
  return firsts.map((first, index) => (first === lasts[index] ? first : `${first}-${lasts[index]}`)).join(",");
}

/** The scan is loaded apart from the ink, so that no selection, however wrong, hides the page. */
class SelectionEditor extends Component {
  static properties = { file: null, scan: null, ink: null, error: "", showsInk: true, mode: "regions", isBusy: false };
  #controller = null;

  connectedCallback() {
    super.connectedCallback();
    const { pages, regions } = this.#selection;
    this.#loadPage(this.file.page ?? regions.find(({ page }) => !pages.length || pages.includes(page))?.page ?? pages[0] ?? 1);
  }

  disconnectedCallback() {
    this.#controller.abort();
  }

  get #selection() {
    const { pages, regions, words } = this.file.getSelection();
    return { pages: pages ?? [], regions, words };
  }

  /** The boxes of the current mode on all pages. Automatic cuts stand in until one is changed. */
  get #boxes() {
    const boxes = this.#selection[this.mode];
    const isAutomatic = this.mode === "words" && !boxes.some(({ page }) => page === this.scan?.page);
    return isAutomatic ? [...boxes, ...(this.ink?.words ?? [])] : boxes;
  }

  async #loadPage(page) {
    this.#controller?.abort();
    const { signal } = (this.#controller = new AbortController());
    this.isBusy = true;
    try {
      if (page !== this.scan?.page) Object.assign(this, { scan: await this.file.loadScan(page, signal), ink: null });
      Object.assign(this, { ink: await this.file.loadInk(page, signal), error: "" });
    } catch (error) {
      if (signal.aborted) return;
      Object.assign(this, { ink: null, error: error.message });
      if (!this.scan && page !== 1) return this.#loadPage(1);
    }
    this.isBusy = false;
  }

  async #setSelection(field, value) {
    const saved = this.file.setSelection(field, value);
    this.scheduleRender();
    const error = await saved;
    if (error) this.error = error;
    else this.#loadPage(this.scan.page);
  }

  #replaceBox(box, replacement) {
    const boxes = this.#boxes.flatMap((each) => (isSameBox(each, box) ? (replacement ? [{ ...box, ...replacement, polygon: undefined }] : []) : [each]));
    this.#setSelection(this.mode, boxes);
  }

  #addBox(edges) {
    const box = { ...edges, page: this.scan.page };
    if (this.mode === "words") {
      const missing = [...(this.ink?.tokens ?? [])];
      for (const { text } of this.#boxes) if (missing.includes(text)) missing.splice(missing.indexOf(text), 1);
      box.text = missing[0] ?? "word";
    }
    this.#setSelection(this.mode, [...this.#boxes, box]);
  }

  #addWholePage() {
    this.#addBox({ left: 0, top: 0, right: this.scan.width, bottom: this.scan.height });
    queueMicrotask(() => this.querySelector(".boxes li:last-child input").focus());
  }

  #togglePage(isUsed) {
    const { page, pages: pageCount } = this.scan;
    const all = Array.from({ length: pageCount }, (_, index) => index + 1);
    const used = new Set(this.#selection.pages.length ? this.#selection.pages : all);
    const pages = all.filter((number) => (number === page ? isUsed : used.has(number)));
    if (!pages.length) this.error = "At least one page must be used: choose another before leaving out this one.";
    else this.#setSelection("pages", pages.length === pageCount ? [] : pages);
  }

  #renderPager() {
    const { page, pages: pageCount } = this.scan;
    const { pages } = this.#selection;
    const goToPage = (number) => this.#loadPage(Math.min(Math.max(Math.round(number) || 1, 1), pageCount));
    return html`
      <span class="row">
        <button ?disabled=${page === 1} @click=${() => goToPage(page - 1)}>Previous</button>
        <label class="row">Page
          <input type="number" min="1" max=${pageCount} .value=${`${page}`} @change=${({ target }) => goToPage(target.valueAsNumber)}>
        </label>
        of ${pageCount}
        <button ?disabled=${page === pageCount} @click=${() => goToPage(page + 1)}>Next</button>
      </span>
      <span class="row">
        <label class="row">
          <input type="checkbox" .checked=${live(!pages.length || pages.includes(page))} @change=${({ target }) => this.#togglePage(target.checked)}>
          Use this page
        </label>
        <button class="quiet" @click=${() => this.#setSelection("pages", [page])}>Only this page</button>
      </span>`;
  }

  #renderBoxFields(box, index) {
    const name = `${this.mode === "words" ? "Word" : "Region"} ${index + 1}`;
    const handleText = ({ target }) => target.value.trim() && this.#replaceBox(box, { text: target.value.trim() });
    const removeBox = () => {
      this.#replaceBox(box, null);
      this.querySelector("[data-part=add]").focus();
    };
    return html`
      <li>
        <div class="row">
          ${this.mode === "words"
            ? html`<span class="grow"><input dir="auto" aria-label="${name}, text" .value=${box.text} @change=${handleText}></span>`
            : html`<b class="grow">${name}</b>`}
          <button class="quiet" aria-label="Remove ${name.toLowerCase()}" @click=${removeBox}>Remove</button>
        </div>
        ${EDGES.map((edge) => html`
          <label>${edge}
            <input type="number" min="0" aria-label="${name}, ${edge}" .value=${`${box[edge]}`}
              @change=${({ target }) => this.#replaceBox(box, { [edge]: Math.max(Math.round(target.valueAsNumber) || 0, 0) })}>
          </label>`)}
      </li>`;
  }

  #renderSidebar(boxes) {
    const { ink, error } = this;
    const { words } = this.#selection;
    const isWords = this.mode === "words";
    const state = ink ? [ink.reason ?? "Handwriting found.", ...ink.notes].join(" ") : "Reading the page…";
    const renderMode = (mode, label) => html`<button aria-pressed=${this.mode === mode} @click=${() => (this.mode = mode)}>${label}</button>`;
    return html`
      <p role="status" class=${error ? "problem" : ink?.reason ? "caution" : "hint"}>${error || state}</p>
      ${words ? html`<p class="row">${renderMode("regions", "Regions")}${renderMode("words", "Word cuts")}</p>` : html`<h3>Regions</h3>`}
      <p class="hint">
        ${isWords
          ? "Drag a box or its edges to mend a cut, or drag across a word that was missed. The boxes then replace the automatic cut."
          : "Drag across the page to use only that part. Once a file has a region, its pages without one are not used."}
      </p>
      <p class="row">
        <button data-part="add" ?disabled=${!this.scan} @click=${this.#addWholePage}>Add a ${isWords ? "word" : "region"}</button>
        ${isWords && words.length ? html`<button @click=${() => this.#setSelection("words", [])}>Cut automatically</button>` : nothing}
      </p>
      <ol class="boxes">${boxes.map((box, index) => this.#renderBoxFields(box, index))}</ol>`;
  }

  renderTemplate() {
    const { scan, ink } = this;
    const boxes = this.#boxes.filter(({ page }) => page === scan?.page);
    const showsInk = this.showsInk && ink;
    return html`
      <header>
        <h2><bdi>${this.file.name}</bdi></h2>
        <button class="primary" autofocus @click=${() => this.closest("dialog").close()}>Done</button>
      </header>
      <div class="tools">
        ${scan?.pages > 1 ? this.#renderPager() : nothing}
        <label class="row">
          <input type="checkbox" .checked=${this.showsInk} @change=${({ target }) => (this.showsInk = target.checked)}> Show the ink used
        </label>
        <ul class="legend">
          ${(showsInk ? ink.legend : []).map(({ label, colour }) => html`<li><i style="background: ${colour}"></i>${label}</li>`)}
        </ul>
      </div>
      <page-viewer aria-busy=${this.isBusy}
        .image=${scan && { src: showsInk ? ink.ink : scan.scan, width: scan.width, height: scan.height }}
        .boxes=${boxes.map((box) => ({ ...box, label: box.text, isEditable: true }))}
        .drawLabel=${this.mode === "words" ? "Mark a word" : "Mark a region"}
        @boxdraw=${({ detail }) => this.#addBox(detail)}
        @boxchange=${({ detail }) => this.#replaceBox(boxes[detail.index], detail.box)}></page-viewer>
      <aside>${this.#renderSidebar(boxes)}</aside>`;
  }
}

customElements.define("selection-editor", SelectionEditor);

/**
 * `file` has a `name`, and these functions:
 * - `getSelection()` gives {pages, regions}, and `words` if its cuts can be mended;
 * - `setSelection(field, value)` takes effect at once, and may resolve to an error message;
 * - `loadScan(page, signal)` and `loadInk(page, signal)` answer as /api/scan and /api/inspect do.
 */
export function openSelectionDialog(file) {
  const dialog = openDialog(html`<selection-editor .file=${file}></selection-editor>`, "viewer");
  dialog.ariaLabel = file.name;
  queueMicrotask(() => dialog.querySelector("[autofocus]")?.focus());
  return dialog;
}
