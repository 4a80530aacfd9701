// <page-list>: a collection's pages, a batch at a time, with their labels.

import { fetchJson } from "../api.js";
import { Component, confirmAction, formatCount, html, live, nothing, promptText, repeat, reportErrors, showToast } from "../ui.js";
import { renderPager, toggleMember } from "./common.js";
import { notifyChange, renderThumbnail, url } from "./stored_pages.js";

/** Only on focus: a browser is slow to attach thousands of suggestions to each row. */
const offerWriterNames = ({ target }) => target.setAttribute("list", "writer-names");

class PageList extends Component {
  static properties = { batch: null, selectedIds: new Set() };
  #filter = { offset: 0, query: "", refused_only: false };
  #controller = null;

  connectedCallback() {
    window.addEventListener("collectionchange", () => this.#loadBatch());
    this.#loadBatch();
  }

  #loadBatch = reportErrors(async (change = {}) => {
    Object.assign(this.#filter, change);
    this.#controller?.abort();
    const { signal } = (this.#controller = new AbortController());
    const batch = await fetchJson(`${url}/pages?${new URLSearchParams(this.#filter)}`, undefined, signal);
    if (!batch.rows.length && this.#filter.offset) return this.#loadBatch({ offset: 0 });
    this.batch = batch;
  });

  /** A selection that the filter hides must not be erased unseen. */
  #setFilter(change) {
    this.selectedIds = new Set();
    this.#loadBatch({ ...change, offset: 0 });
  }

  async #setLabels(ids, writer) {
    await fetchJson(`${url}/labels`, { ids, writer });
    showToast(writer ? `Labelled ${formatCount(ids.length, "page")} as “${writer}”.` : `Cleared the label of ${formatCount(ids.length, "page")}.`);
    notifyChange();
  }

  async #labelSelection() {
    const writer = await promptText({ title: `Label ${formatCount(this.selectedIds.size, "page")}`, label: "Writer" });
    if (writer) await this.#setLabels([...this.selectedIds], writer);
  }

  async #eraseSelection() {
    const ids = [...this.selectedIds];
    const text = "Their writing is erased from this collection, with their files’ stored scans: any other page of those files then opens as ink only. This cannot be undone.";
    if (!(await confirmAction({ title: `Erase ${formatCount(ids.length, "page")}?`, text, action: "Erase for good" }))) return;
    const { removed } = await fetchJson(`${url}/erase`, { ids });
    this.selectedIds = new Set();
    showToast(`Erased ${formatCount(removed, "page")}.`);
    notifyChange();
  }

  #renderRow(page) {
    const handleLabel = reportErrors(({ target }) =>
      this.#setLabels([page.id], target.value.trim() || null).catch((error) => {
        target.value = page.writer ?? "";
        throw error;
      }));
    return html`
      <li class="page">
        <input type="checkbox" aria-label="Select ${page.name}" .checked=${live(this.selectedIds.has(page.id))}
          @change=${() => (this.selectedIds = toggleMember(this.selectedIds, page.id))}>
        ${renderThumbnail(page)}
        <div>
          <bdi class="name">${page.name}</bdi>
          <p class="hint"><bdi>${page.metadata}</bdi></p>
          ${page.refusal ? html`<p class="hint"><span class="badge warning">Not used</span> ${page.refusal}</p>` : nothing}
        </div>
        <input dir="auto" @focus=${offerWriterNames} placeholder="No label" aria-label="Writer of ${page.name}" .value=${page.writer ?? ""} @change=${handleLabel}>
      </li>`;
  }

  #renderSelectionBar() {
    const { selectedIds } = this;
    return html`
      <div class="row selection-bar">
        <b class="grow">${formatCount(selectedIds.size, "page")} selected</b>
        <button @click=${reportErrors(() => this.#labelSelection())}>Label</button>
        <button @click=${reportErrors(() => this.#setLabels([...selectedIds], null))}>Clear labels</button>
        <button @click=${reportErrors(() => this.#eraseSelection())}>Erase</button>
        <button class="quiet" @click=${() => (this.selectedIds = new Set())}>Deselect</button>
      </div>`;
  }

  renderTemplate() {
    const { batch, selectedIds } = this;
    const { offset, query, refused_only: isRefusedOnly } = this.#filter;
    if (!batch || !(batch.total || query || isRefusedOnly)) return nothing;
    const shownIds = new Set(batch.rows.map(({ id }) => id));
    const selectShown = ({ target }) => (this.selectedIds = selectedIds[target.checked ? "union" : "difference"](shownIds));
    return html`
      <section class="card" aria-label="In the collection">
        <div class="row">
          <h2 class="grow">In the collection</h2>
          <a class="button" href="${url}/pages.csv" download>Save the table</a>
        </div>
        <div class="row filters">
          <span class="grow"><input type="search" dir="auto" placeholder="Find a name or a writer" aria-label="Find a name or a writer"
            .value=${query} @input=${({ target }) => this.#setFilter({ query: target.value })}></span>
          <label class="row"><input type="checkbox" .checked=${isRefusedOnly} @change=${({ target }) => this.#setFilter({ refused_only: target.checked })}> Only pages not used</label>
        </div>
        ${batch.total ? html`
          <label class="row hint">
            <input type="checkbox" .checked=${live(shownIds.isSubsetOf(selectedIds))} @change=${selectShown}>
            Select these ${batch.rows.length} of ${formatCount(batch.total, "page")}
          </label>` : html`<p class="empty">No page fits.</p>`}
        <ul class="pages">${repeat(batch.rows, ({ id }) => id, (page) => this.#renderRow(page))}</ul>
        ${renderPager(batch, offset, (newOffset) => this.#loadBatch({ offset: newOffset }).then(() => this.scrollIntoView()))}
        ${selectedIds.size ? this.#renderSelectionBar() : nothing}
      </section>`;
  }
}

customElements.define("page-list", PageList);
