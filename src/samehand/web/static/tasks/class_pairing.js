// <class-pairing>: each student's scripts and known writing, and the controls that correct them.

import { fetchJson } from "../api.js";
import { formatPages, openSelectionDialog } from "../selection_dialog.js";
import { Component, confirmAction, formatCount, html, nothing, openDialog, promptText, repeat, reportErrors } from "../ui.js";

const isPaired = (student) => student.script.length > 0 && student.known.length > 0;

function formatPart({ name, pages, regions }) {
  const pageList = pages.length ? `, page${pages.length > 1 ? "s" : ""} ${formatPages(pages)}` : "";
  return name + pageList + (regions.length ? `, ${formatCount(regions.length, "region")}` : "");
}

class ClassPairing extends Component {
  static properties = { state: null, url: "", sendRequest: null };

  #openViewer(part) {
    const selection = { pages: part.pages, regions: part.regions };
    const loadView = (view) => (page, signal) => fetchJson(`${this.url}/parts/${part.id}/${view}?page=${page}`, undefined, signal);
    openSelectionDialog({
      name: part.name,
      getSelection: () => selection,
      setSelection: (field, value) => {
        selection[field] = value;
        return this.sendRequest("PUT", `/parts/${part.id}`, { ...selection }).then(() => null, (error) => error.message);
      },
      loadScan: loadView("scan"),
      loadInk: loadView("ink"),
    });
  }

  #openMoveDialog(part) {
    const movePart = async (event) => {
      event.preventDefault();
      try {
        await this.sendRequest("POST", `/parts/${part.id}/move`, Object.fromEntries(new FormData(event.target)));
        dialog.close();
      } catch ({ message }) {
        Object.assign(dialog.querySelector(".problem"), { textContent: message, hidden: false });
      }
    };
    const dialog = openDialog(html`
      <form autocomplete="off" @submit=${movePart}>
        <h2>Move <bdi>${formatPart(part)}</bdi></h2>
        <label>To the student <input name="student" list="student-names" required dir="auto"></label>
        <datalist id="student-names">${this.state.students.map(({ name }) => html`<option value=${name}></option>`)}</datalist>
        <p class="hint">Choose one, or type a new name.</p>
        <label ?hidden=${part.page_count < 2}>Pages, of ${part.page_count}
          <input name="pages" placeholder="All, or such as 3-4" .value=${formatPages(part.pages)}>
        </label>
        <p class="problem" role="alert" hidden></p>
        <p class="row end">
          <button type="button" @click=${() => dialog.close()}>Cancel</button>
          <button type="submit" class="primary">Move</button>
        </p>
      </form>`);
    dialog.ariaLabel = "Move";
  }

  async #renameStudent({ name: student }) {
    const hint = "Another student’s name joins the two.";
    const name = await promptText({ title: "Rename this student", value: student, hint });
    if (name) await this.sendRequest("POST", "/rename", { student, name });
  }

  async #clearCorrections() {
    const text = "Every file is paired again by its name or by the table.";
    if (await confirmAction({ title: "Undo your corrections?", text, action: "Pair again" })) await this.sendRequest("DELETE", "/corrections");
  }

  #renderParts(parts, title) {
    if (!parts.length) return html`<td><span class="badge warning">No ${title.toLowerCase()}</span></td>`;
    return html`
      <td data-label=${title}>
        ${parts.map((part) => html`
          <div class="part">
            <button class="quiet name" title="View, and choose pages or regions" @click=${() => this.#openViewer(part)}><bdi>${formatPart(part)}</bdi></button>
            <button class="quiet" aria-label="Move ${formatPart(part)}" @click=${() => this.#openMoveDialog(part)}>Move</button>
            <button class="quiet" aria-label="Remove ${formatPart(part)}" title="Remove"
              @click=${reportErrors(() => this.sendRequest("DELETE", `/parts/${part.id}`))}>×</button>
          </div>`)}
      </td>`;
  }

  renderTemplate() {
    const students = this.state.students.toSorted((a, b) => isPaired(a) - isPaired(b));
    const pairedCount = students.filter(isPaired).length;
    const unpaired = students.length > pairedCount ? `; ${students.length - pairedCount} not paired, shown first` : "";
    return html`
      <div class="row">
        <p class="grow count" role="status"><b>${formatCount(pairedCount, "student")} paired${unpaired}.</b></p>
        ${this.state.files.some((file) => file.is_corrected)
          ? html`
            <span class="hint">Files that you corrected are not paired again.</span>
            <button class="quiet" @click=${reportErrors(() => this.#clearCorrections())}>Undo my corrections</button>`
          : nothing}
      </div>
      <div class="window" tabindex="0" role="group" aria-label="Students">
        <table class="stacking pairing">
          <thead><tr><th scope="col">Student</th><th scope="col">Script</th><th scope="col">Known writing</th></tr></thead>
          <tbody>
            ${repeat(students, ({ name }) => name, (student) => html`
              <tr>
                <th scope="row">
                  <button class="quiet name" title="Rename" aria-label="Rename ${student.name}"
                    @click=${reportErrors(() => this.#renameStudent(student))}><bdi>${student.name}</bdi></button>
                </th>
                ${this.#renderParts(student.script, "Script")}
                ${this.#renderParts(student.known, "Known writing")}
              </tr>`)}
          </tbody>
        </table>
      </div>`;
  }
}

customElements.define("class-pairing", ClassPairing);
