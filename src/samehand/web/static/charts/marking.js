// A dialog for drawing one box on a page of an exhibit.

import { fetchJson } from "../api.js";
import "../page_viewer.js";
import { Component, html, nothing, openDialog } from "../ui.js";

const EDGES = ["left", "top", "right", "bottom"];

class ChartMarking extends Component {
  static properties = { caseId: "", heading: "", columns: [], exhibit: null, page: 1, image: null, box: null, error: "" };

  connectedCallback() {
    super.connectedCallback();
    this.#showPage(this.columns[0].exhibits[0]);
  }

  async #showPage(exhibit, page = exhibit.pages[0] ?? 1) {
    Object.assign(this, { exhibit, page, image: null, box: null, error: "" });
    try {
      const { scan: src, width, height } = await fetchJson(`/api/cases/${this.caseId}/exhibits/${exhibit.id}/scan?page=${page}`);
      if (this.exhibit === exhibit && this.page === page) this.image = { src, width, height };
    } catch (error) {
      this.error = error.message;
    }
  }

  renderTemplate() {
    const { exhibit, box } = this;
    const exhibits = this.columns.flatMap((column) => column.exhibits);
    const pages = exhibit.pages.length ? exhibit.pages : Array.from({ length: exhibit.page_count }, (_, index) => index + 1);
    const isValid = box?.right > box?.left && box.bottom > box.top;
    const setEdge = (edge, value) => (this.box = { left: 0, top: 0, right: 0, bottom: 0, ...box, [edge]: Math.max(Math.round(value) || 0, 0) });
    return html`
      <header>
        <h2>${this.heading}</h2>
        <span class="row">
          <button @click=${() => this.emitEvent("done", null)}>Cancel</button>
          <button class="primary" ?disabled=${!isValid}
            @click=${() => this.emitEvent("done", { ...box, page: this.page, exhibit_id: exhibit.id })}>Add to the chart</button>
        </span>
      </header>
      <div class="tools">
        <label class="row">Exhibit
          <select @change=${({ target }) => this.#showPage(exhibits[target.selectedIndex])}>
            ${this.columns.map(({ name, exhibits: members }) => html`
              <optgroup label=${name}>${members.map((each) => html`<option>${each.number} ${each.name}</option>`)}</optgroup>`)}
          </select>
        </label>
        <label class="row" ?hidden=${pages.length < 2}>Page
          <select @change=${({ target }) => this.#showPage(exhibit, Number(target.value))}>
            ${pages.map((page) => html`<option .selected=${page === this.page}>${page}</option>`)}
          </select>
        </label>
        <span class="row edges">
          ${EDGES.map((edge) => html`
            <label class="row">${edge} <input type="number" min="0" .value=${box?.[edge] ?? ""} @input=${({ target }) => setEdge(edge, target.value)}></label>`)}
        </span>
        ${this.error ? html`<p class="problem" role="alert">${this.error}</p>` : nothing}
      </div>
      <page-viewer .image=${this.image} .boxes=${isValid ? [{ ...box, isEditable: true }] : []} .drawLabel=${"Draw a box"}
        @boxdraw=${({ detail }) => (this.box = detail)} @boxchange=${({ detail }) => (this.box = detail.box)}></page-viewer>`;
  }
}

customElements.define("chart-marking", ChartMarking);

/** Resolves to {exhibit_id, page, left, top, right, bottom}, or to null if the user cancels. */
export function openMarkingDialog(caseId, heading, columns) {
  const { promise, resolve } = Promise.withResolvers();
  const handleDone = ({ detail }) => (resolve(detail), dialog.close());
  const dialog = openDialog(html`<chart-marking .caseId=${caseId} .heading=${heading} .columns=${columns} @done=${handleDone}></chart-marking>`, "viewer");
  dialog.ariaLabel = heading;
  dialog.addEventListener("close", () => resolve(null));
  return promise;
}
