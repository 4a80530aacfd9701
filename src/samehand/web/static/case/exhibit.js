// <case-exhibit>: one file of a case, with its state, its viewer and its details.

import { fetchJson } from "../api.js";
import { formatPages, openSelectionDialog, parsePages } from "../selection_dialog.js";
import { Component, formatCount, html, nothing, showToast } from "../ui.js";
import { FIELD_LABELS, bindFields } from "./fields.js";

const ORIGINS = [["", "Not stated"], ["requested", "Requested: written for this case"], ["collected", "Collected: written before it"]];

// Exhibits are read one at a time, so that they never block the viewer.
let statusQueue = Promise.resolve();

class CaseExhibit extends Component {
  static properties = { store: null, exhibit: null, method: null, status: null };
  #statusKey = null;

  get #url() {
    return `${this.store.url}/exhibits/${this.exhibit.id}`;
  }

  get #takesText() {
    return this.method.takes_text || (this.method.takes_sentence && this.exhibit.is_sentence);
  }

  #setField(field, value) {
    const stored = this.store.contents.exhibits.find(({ id }) => id === this.exhibit.id) ?? this.exhibit;
    this.exhibit = { ...this.exhibit, [field]: value };
    this.store.edit("exhibit", stored, field, value);
    return this.store.saveDrafts();
  }

  handleRendered() {
    const { exhibits, settings } = this.store.contents;
    const { pages, regions, words, text, is_sentence } = exhibits.find(({ id }) => id === this.exhibit.id) ?? {};
    const key = JSON.stringify([pages, regions, words, this.#takesText && text, is_sentence, settings.method, settings.text]);
    if (key === this.#statusKey || this.store.error) return;
    this.#statusKey = key;
    this.status = null;
    statusQueue = statusQueue.then(async () => {
      if (key !== this.#statusKey || !this.isConnected) return;
      const status = await fetchJson(`${this.#url}/status`).catch((error) => ({ error: error.message }));
      if (key === this.#statusKey) this.status = status;
    });
  }

  #openViewer() {
    openSelectionDialog({
      name: `${this.exhibit.number} ${this.exhibit.name}`,
      getSelection: () => ({ ...this.exhibit, words: this.#takesText ? this.exhibit.words : undefined }),
      setSelection: (field, value) => this.#setField(field, value),
      loadScan: (page, signal) => fetchJson(`${this.#url}/scan?page=${page}`, null, signal),
      loadInk: (page, signal) => fetchJson(`${this.#url}/ink?page=${page}`, null, signal),
    });
  }

  #remove() {
    const { store, exhibit } = this;
    this.closest(".side").querySelector("input[type=file]").focus();
    this.#setField("is_removed", true);
    showToast(`Removed ${exhibit.name}.`, { undo: () => restoreExhibit(store, exhibit) });
  }

  #handlePagesChange({ target }) {
    const pages = parsePages(target.value);
    const isValid = pages?.every((page) => page <= this.exhibit.page_count);
    target.setCustomValidity(isValid ? "" : `Enter pages from 1 to ${this.exhibit.page_count}, such as 1,3-4.`);
    if (target.reportValidity()) this.#setField("pages", pages);
  }

  #renderState() {
    const { exhibit, status } = this;
    const facts = [
      exhibit.page_count > 1 && (exhibit.pages.length ? `page${exhibit.pages.length > 1 ? "s" : ""} ${formatPages(exhibit.pages)} of ${exhibit.page_count}` : formatCount(exhibit.page_count, "page")),
      exhibit.regions.length && formatCount(exhibit.regions.length, "region"),
      this.#takesText && exhibit.words.length && `${formatCount(exhibit.words.length, "word")} cut by hand`,
      exhibit.date,
      exhibit.origin,
    ].filter(Boolean);
    const problem = status?.error ?? status?.reason;
    return html`
      <p class="hint" role="status">${[...(problem ? [] : [status ? "Handwriting found" : "Reading…"]), ...facts].join(" · ")}</p>
      ${problem ? html`<p class=${status.error ? "problem" : "caution"} role="status">${problem}</p>` : nothing}`;
  }

  #renderDetails() {
    const { exhibit, store } = this;
    const { renderInput, renderSelect, renderTextarea } = bindFields(store, "exhibit", exhibit);
    const { sides } = store.contents;
    const isKnown = sides.find(({ id }) => id === exhibit.side_id)?.role === "subject";
    return html`
      <details>
        <summary>Exhibit details</summary>
        <div class="fields">
          ${renderInput("number", { label: "Exhibit number" })}
          ${renderInput("date", { placeholder: "Such as 2031-05-17" })}
          ${isKnown ? renderSelect("origin", ORIGINS) : nothing}
          ${renderSelect("side_id", sides.map(({ id, name }) => [id, name]))}
          ${exhibit.page_count > 1 ? html`
            <label>Pages to use, of ${exhibit.page_count}
              <input placeholder="All, or such as 1,3-4" .value=${formatPages(exhibit.pages)} @change=${this.#handlePagesChange}>
            </label>` : nothing}
        </div>
        ${renderInput("text", { label: "What this one says", placeholder: this.#takesText ? "Only if it differs" : "Optional: lets you type words for the chart" })}
        ${renderTextarea("notes", { label: "Notes on this exhibit" })}
        <p class="hint">SHA-256 <code>${exhibit.sha256}</code></p>
      </details>`;
  }

  renderTemplate() {
    const { exhibit } = this;
    return html`
      <div class="thumbnail" @click=${this.#openViewer}><img alt="" src="${this.#url}/thumbnail?page=${exhibit.pages[0] ?? 1}"></div>
      <div>
        ${exhibit.number ? html`<bdi class="badge">${exhibit.number}</bdi>` : nothing} <bdi class="name">${exhibit.name}</bdi>
        ${this.#renderState()}
        ${this.method.takes_sentence ? html`
          <label class="row">
            <input type="checkbox" .checked=${exhibit.is_sentence} @change=${({ target }) => this.#setField("is_sentence", target.checked)}>
            ${FIELD_LABELS.is_sentence}
          </label>` : nothing}
        <div class="row">
          <button aria-label="View and mark regions: ${exhibit.name}" @click=${this.#openViewer}>View and mark regions</button>
          <button class="quiet" aria-label="Remove ${exhibit.name}" @click=${this.#remove}>Remove</button>
        </div>
      </div>
      ${this.#renderDetails()}`;
  }
}

export function restoreExhibit(store, exhibit) {
  store.edit("exhibit", { ...exhibit, is_removed: true }, "is_removed", false);
  return store.saveDrafts();
}

customElements.define("case-exhibit", CaseExhibit);
