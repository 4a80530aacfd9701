// <case-side>: a questioned item or a subject, with its exhibits and the target for more.

import { collectDroppedFiles, renameScreenshot } from "../files.js";
import { Component, confirmAction, html, live, nothing, repeat, reportErrors } from "../ui.js";
import { restoreExhibit } from "./exhibit.js";

class CaseSide extends Component {
  static properties = { store: null, side: null, exhibits: [], method: null, canRemove: false, problems: [], uploadCount: 0 };

  constructor() {
    super();
    this.ondragover = () => this.classList.add("receiving");
    this.ondragleave = () => this.classList.remove("receiving");
    this.ondrop = async ({ dataTransfer }) => {
      this.classList.remove("receiving");
      this.addFiles(await collectDroppedFiles(dataTransfer));
    };
  }

  /** One request a file, except that a layout file is sent with the images that it may name. */
  async addFiles(files) {
    const batches = files.some(({ name }) => /\.xml$/i.test(name)) ? [files] : files.map((file) => [file]);
    this.problems = [];
    this.uploadCount += batches.length;
    await Promise.all(batches.map(async (batch) => {
      const body = new FormData();
      body.append("side_id", this.side.id);
      for (const file of batch) body.append("files", file);
      const { problems } = await this.store.sendRequest("POST", "exhibits", body)
        .catch((error) => ({ problems: [`${batch[0].name} was not added. ${error.message}`] }));
      this.problems = [...this.problems, ...problems];
      this.uploadCount--;
    }));
  }

  #handleFileInput({ target }) {
    this.addFiles([...target.files]);
    target.value = "";
  }

  async #eraseRecord(path, title) {
    const text = "Its copy is erased from the case. The log still names what was compared.";
    if (this.exhibits.length && !(await confirmAction({ title, text, action: "Erase for good" }))) return;
    await this.store.sendRequest("DELETE", path);
  }

  #renderRemovedExhibit(exhibit) {
    const eraseExhibit = reportErrors(() => this.#eraseRecord(`exhibits/${exhibit.id}`, `Erase ${exhibit.name}?`));
    return html`
      <p class="row hint">
        <span class="grow">Removed: <bdi>${exhibit.number} ${exhibit.name}</bdi></span>
        <button class="quiet" aria-label="Restore ${exhibit.name}" @click=${() => restoreExhibit(this.store, exhibit)}>Restore</button>
        <button class="quiet" aria-label="Erase ${exhibit.name}" @click=${eraseExhibit}>Erase</button>
      </p>`;
  }

  renderTemplate() {
    const { side, store } = this;
    const { active = [], removed = [] } = Object.groupBy(this.exhibits, (each) => (each.is_removed ? "removed" : "active"));
    const [noun, title] = side.role === "subject" ? ["subject", "Known writing"] : ["item", "Questioned writing"];
    const eraseSide = reportErrors(() => this.#eraseRecord(`sides/${side.id}`, `Erase the removed files of ${side.name}?`));
    return html`
      <div class="row">
        <span class="grow">
          <input class="title" aria-label="Name of the ${noun}" title="Type to rename" dir="auto" autocomplete="off" maxlength="200"
            .value=${live(side.name)} @input=${({ target }) => store.edit("side", side, "name", target.value)} @change=${() => store.saveDrafts()}>
        </span>
        ${this.canRemove && !active.length ? html`<button class="quiet" aria-label="Remove ${side.name}" @click=${eraseSide}>Remove ${noun}</button>` : nothing}
      </div>
      ${repeat(active, ({ id }) => id, (exhibit) => html`<case-exhibit .store=${store} .exhibit=${exhibit} .method=${this.method}></case-exhibit>`)}
      ${removed.map((exhibit) => this.#renderRemovedExhibit(exhibit))}
      ${this.problems.map((problem) => html`<p class="problem" role="alert">${problem}</p>`)}
      <label class="drop ${active.length ? "compact" : ""}">
        <input type="file" multiple class="unseen" aria-label="${title}: choose files" @change=${this.#handleFileInput}>
        ${this.uploadCount ? html`<span role="status">Adding… ${this.uploadCount} left</span>` : html`<span><span class="link">Choose files</span>, or drop or paste them here</span>`}
        ${active.length ? nothing : html`<span class="hint">PNG, JPEG, JPEG 2000, TIFF, WebP, AVIF, BMP, HEIC or PDF</span>`}
      </label>`;
  }
}

customElements.define("case-side", CaseSide);

window.addEventListener("paste", (event) => {
  const sides = [...document.querySelectorAll("case-side")];
  const side =
    sides.find((each) => each.matches(":focus-within")) ??
    sides.find((each) => each.matches(":hover")) ??
    sides.find((each) => !each.exhibits.length && !each.uploadCount) ??
    sides.at(-1);
  if (!side || !event.clipboardData.files.length) return;
  event.preventDefault();
  side.addFiles([...event.clipboardData.files].map(renameScreenshot));
});
