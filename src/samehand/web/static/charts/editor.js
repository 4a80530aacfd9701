// <case-charts>: the comparison chart of a case, with a column for each side.

import { fetchJson, requestJson } from "../api.js";
import { openPageDialog } from "../page_viewer.js";
import { Component, formatCount, html, nothing, repeat, reportErrors, showToast } from "../ui.js";
import { openMarkingDialog } from "./marking.js";
import { openPairDialog } from "./pair.js";

const SAVE_DELAY_MS = 600;
const FINDINGS = { "": "No finding", agreement: "Agreement", difference: "Difference" };

const getExhibitLabel = (exhibit) => exhibit.number || exhibit.name;

/** `contents` is that of the case. Emits `casechange` after each write. */
class CaseCharts extends Component {
  static properties = { caseId: null, contents: null, rows: [], selectedId: null, error: "" };
  #images = new Map();
  /** Text that is being typed, by its URL and field, until the server has it. */
  #drafts = new Map();
  #revision = null;
  #loading = Promise.resolve();
  #writing = Promise.resolve();

  connectedCallback() {
    super.connectedCallback();
    window.addEventListener("beforeunload", (event) => this.#drafts.size && event.preventDefault());
  }

  get #url() {
    return `/api/cases/${this.caseId}/chart`;
  }

  get #columns() {
    const { sides, exhibits } = this.contents;
    return ["questioned", "subject"]
      .flatMap((role) => sides.filter((side) => side.role === role))
      .map((side) => ({ ...side, exhibits: exhibits.filter((each) => each.side_id === side.id && !each.is_removed) }))
      .filter((column) => column.exhibits.length);
  }

  handleRendered() {
    if (!this.caseId || this.#revision === this.contents.revision) return;
    this.#revision = this.contents.revision;
    this.#reload();
  }

  #reload() {
    this.#loading = this.#loading.then(() => this.#loadChart()).catch((error) => (this.error = error.message));
    return this.#loading;
  }

  async #loadChart() {
    Object.assign(this, { rows: (await fetchJson(this.#url)).rows, error: "" });
    const cuts = this.rows.filter((row) => !row.is_removed).flatMap((row) => this.#columns.flatMap((column) => this.#listCuts(row, column)));
    const missing = cuts.map(({ id }) => id).filter((id) => !this.#images.has(id));
    if (!missing.length) return;
    const images = await fetchJson(`${this.#url}/images`, { cut_ids: missing });
    for (const id of missing) this.#images.set(id, images[id]);
    this.scheduleRender();
  }

  /** Writes are sent in order. */
  #write(method, path, body) {
    const written = this.#writing.then(() => requestJson(method, `${this.#url}/${path}`, body));
    this.#writing = written.catch(() => {});
    return written.then(() => (this.emitEvent("casechange"), this.#reload()));
  }

  async #search(path, body) {
    const job = await this.querySelector("job-status").start(`${this.#url}/${path}`, body);
    if (job?.state === "failed" && path.startsWith("rows/")) showToast(job.error.error, { isError: true });
    await this.#loading;
    return job?.state === "finished";
  }

  async #addRow(example) {
    if (!(await this.#search("rows", example))) return false;
    requestAnimationFrame(() => this.querySelector(".chart-row:last-of-type")?.scrollIntoView({ block: "nearest" }));
    return true;
  }

  async #addTypedRow(event) {
    event.preventDefault();
    const form = event.target;
    if (await this.#addRow({ word: form.word.value })) form.reset();
  }

  async #mark(title, columns, submit) {
    const mark = await openMarkingDialog(this.caseId, title, columns);
    if (mark) await submit(mark);
  }

  async #removeRow(row, number) {
    await this.#write("PATCH", `rows/${row.id}`, { is_removed: true });
    showToast(`Removed row ${number}.`, { undo: () => this.#write("PATCH", `rows/${row.id}`, { is_removed: false }) });
  }

  #listCuts(row, column) {
    return row.cuts.flatMap((cut) => {
      const exhibit = column.exhibits.find(({ id }) => id === cut.exhibit_id);
      if (!exhibit) return [];
      const source = `${getExhibitLabel(exhibit)}, p. ${cut.page}`;
      return [{ ...cut, source, side: column.name, image: this.#images.get(cut.id) }];
    });
  }

  #select(cut) {
    const cuts = this.rows.flatMap((row) => this.#columns.flatMap((column) => this.#listCuts(row, column)));
    const first = cuts.find(({ id, is_rejected }) => id === this.selectedId && !is_rejected);
    this.selectedId = first ? null : cut.id;
    if (first?.image && first.id !== cut.id) openPairDialog(first, cut);
  }

  #showSource(cut) {
    const scan = fetchJson(`/api/cases/${this.caseId}/exhibits/${cut.exhibit_id}/scan?page=${cut.page}`);
    const title = `${cut.source} at ${cut.left},${cut.top},${cut.right},${cut.bottom}`;
    openPageDialog(title, scan.then(({ scan: src, width, height }) => ({ src, width, height })), [cut]);
  }

  #renderTextField(path, entry, field, { label, placeholder, maxLength }) {
    const key = `${path}/${field}`;
    const saveDraft = reportErrors(async () => {
      const draft = this.#drafts.get(key);
      if (!draft) return;
      clearTimeout(draft.timer);
      await this.#write("PATCH", path, { [field]: draft.text });
      if (this.#drafts.get(key) === draft) this.#drafts.delete(key);
    });
    const handleInput = ({ target }) => {
      clearTimeout(this.#drafts.get(key)?.timer);
      this.#drafts.set(key, { text: target.value, timer: setTimeout(saveDraft, SAVE_DELAY_MS) });
    };
    return html`
      <input class=${field} dir="auto" aria-label=${label} placeholder=${placeholder} maxlength=${maxLength}
        .value=${this.#drafts.get(key)?.text ?? entry[field]} @input=${handleInput} @change=${saveDraft}>`;
  }

  #renderCut(row, cut) {
    const path = `rows/${row.id}/cuts/${cut.id}`;
    const isSelected = cut.id === this.selectedId;
    const action = cut.is_rejected ? "Restore" : "Reject";
    const width = (cut.image?.width_px ?? cut.right - cut.left) / cut.size_px;
    const noteField = { label: "Note on this instance", placeholder: "Note", maxLength: 2000 };
    return html`
      <figure class="cut">
        <button class="picture" aria-pressed=${isSelected} aria-label="Select the instance from ${cut.source}"
          ?disabled=${!cut.image || cut.is_rejected} @click=${() => this.#select(cut)}>
          <img alt="" src=${cut.image?.uri ?? nothing} style="width: calc(${width} * var(--letter-size))">
        </button>
        <figcaption>
          <button class="quiet" title="Show it on its page" @click=${() => this.#showSource(cut)}><bdi>${cut.source}</bdi></button>
          <button class="quiet" aria-label="${action} the instance from ${cut.source}" title=${action}
            @click=${reportErrors(() => this.#write("PATCH", path, { is_rejected: !cut.is_rejected }))}>${cut.is_rejected ? action : "×"}</button>
        </figcaption>
        ${isSelected || cut.note || this.#drafts.has(`${path}/note`) ? this.#renderTextField(path, cut, "note", noteField) : nothing}
      </figure>`;
  }

  #renderCell(row, column) {
    const { kept = [], rejected = [] } = Object.groupBy(this.#listCuts(row, column), (cut) => (cut.is_rejected ? "rejected" : "kept"));
    const renderCuts = (cuts) => html`<div class="cuts">${repeat(cuts, ({ id }) => id, (cut) => this.#renderCut(row, cut))}</div>`;
    const markInstance = () => this.#mark("Mark another instance", [column], (mark) => this.#search(`rows/${row.id}/cuts`, mark));
    return html`
      <div class="chart-cell" role="group" aria-label=${column.name}>
        <bdi class="side-name">${column.name}</bdi>
        ${kept.length ? renderCuts(kept) : html`<p class="hint">None found</p>`}
        <div class="cell-actions">
          <button class="quiet" @click=${reportErrors(() => this.#search(`rows/${row.id}/more`, { side_id: column.id }))}>Find more</button>
          <button class="quiet" @click=${reportErrors(markInstance)}>Mark one</button>
        </div>
        ${rejected.length ? html`<details><summary>${rejected.length} rejected</summary>${renderCuts(rejected)}</details>` : nothing}
      </div>`;
  }

  #renderRow(row, index, rows, columns) {
    const [path, number] = [`rows/${row.id}`, index + 1];
    const renderMove = (other, label, arrow) => html`
      <button class="quiet" aria-label="Move row ${number} ${label}" ?disabled=${!other}
        @click=${reportErrors(() => this.#write("POST", `${path}/swap`, { other_id: other.id }))}>${arrow}</button>`;
    return html`
      <article class="chart-row" aria-label="Row ${number}">
        <header class="row">
          <b>${number}</b>
          ${this.#renderTextField(path, row, "label", { label: "Letters", placeholder: "Letters", maxLength: 200 })}
          <select aria-label="Finding" @change=${reportErrors(({ target }) => this.#write("PATCH", path, { finding: target.value }))}>
            ${Object.entries(FINDINGS).map(([value, label]) => html`<option value=${value} .selected=${value === row.finding}>${label}</option>`)}
          </select>
          ${this.#renderTextField(path, row, "note", { label: "Note on this row", placeholder: "What to look at", maxLength: 2000 })}
          <span>
            ${renderMove(rows[index - 1], "up", "↑")}${renderMove(rows[index + 1], "down", "↓")}
            <button class="quiet" aria-label="Remove row ${number}" @click=${reportErrors(() => this.#removeRow(row, number))}>Remove</button>
          </span>
        </header>
        <div class="chart-cells">${columns.map((column) => this.#renderCell(row, column))}</div>
      </article>`;
  }

  renderTemplate() {
    const columns = this.contents ? this.#columns : [];
    if (columns.length < 2) return nothing;
    const rows = this.rows.filter((row) => !row.is_removed);
    const hasText = Boolean(this.contents.settings.text) || columns.some(({ exhibits }) => exhibits.some(({ text, words }) => text || words.length));
    const handleJobEnd = () => (this.emitEvent("casechange"), this.#reload());
    return html`
      <link rel="stylesheet" href="/static/charts/charts.css">
      <section class="card" aria-labelledby="chart-title" style="--column-count: ${columns.length}">
        <h2 id="chart-title">Comparison chart <span class="hint">for the report; it never changes a ratio</span></h2>
        <p class="hint">
          ${rows.length
            ? `${formatCount(rows.length, "row")}, at one letter size. Reject instances of other letters. Select an instance to annotate it, and a second to compare the two.`
            : "Set the same words and letters from each side next to each other. Until you make a chart, the report proposes its own."}
        </p>
        <div class="chart-tools row">
          <button @click=${reportErrors(() => this.#search("proposal"))}>${rows.length ? "Propose more rows" : "Propose a chart"}</button>
          <button @click=${reportErrors(() => this.#mark("Mark a word or letter", columns, (mark) => this.#addRow(mark)))}>Mark a word or letter</button>
          <form class="row" ?hidden=${!hasText} @submit=${reportErrors((event) => this.#addTypedRow(event))}>
            <input name="word" required maxlength="200" dir="auto" aria-label="A word of the transcription" placeholder="or type a word">
            <button>Add</button>
          </form>
          <job-status .key=${`case/${this.caseId}/chart`} @jobend=${handleJobEnd}></job-status>
        </div>
        ${this.error ? html`<p class="problem" role="alert">${this.error}</p>` : nothing}
        <div class="chart-table" ?hidden=${!rows.length}>
          <div class="chart-cells chart-head" aria-hidden="true">
            ${columns.map(({ name, role }) => html`<div><span class="hint">${role === "subject" ? "Known" : "Questioned"}</span> <bdi>${name}</bdi></div>`)}
          </div>
          ${repeat(rows, ({ id }) => id, (row, index) => this.#renderRow(row, index, rows, columns))}
        </div>
      </section>`;
  }
}

customElements.define("case-charts", CaseCharts);
