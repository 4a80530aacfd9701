// Many files at once: <file-picker> takes files and directories, and they are sent in batches.

import { fetchJson } from "../api.js";
import { collectDroppedFiles, getRelativePath, renameScreenshot } from "../files.js";
import { Component, html, nothing, reportErrors } from "../ui.js";

const MAX_BATCH_BYTES = 16 * 2 ** 20;
const MAX_BATCH_FILES = 100;

let activeUploadCount = 0;
window.addEventListener("beforeunload", (event) => activeUploadCount && event.preventDefault());

function* splitBatches(files) {
  let [batch, byteCount] = [[], 0];
  for (const file of files) {
    if (batch.length && (byteCount + file.size > MAX_BATCH_BYTES || batch.length === MAX_BATCH_FILES)) {
      yield batch;
      [batch, byteCount] = [[], 0];
    }
    batch.push(file);
    byteCount += file.size;
  }
  if (batch.length) yield batch;
}

/** Emits `filesadd` with an array of files. The attributes `label` and `hint` describe it. */
class FilePicker extends Component {
  static properties = { progress: null, isReceiving: false, problems: [] };

  connectedCallback() {
    super.connectedCallback();
    this.ondragover = () => (this.isReceiving = true);
    this.ondragleave = () => (this.isReceiving = false);
    this.ondrop = reportErrors(async ({ dataTransfer }) => this.#addFiles(await collectDroppedFiles(dataTransfer)));
    window.addEventListener("paste", (event) => {
      const isOnly = document.querySelectorAll("file-picker").length === 1;
      if (!this.checkVisibility() || !(isOnly || this.matches(":hover, :focus-within"))) return;
      this.#addFiles([...event.clipboardData.files].map(renameScreenshot));
    });
  }

  #addFiles(files) {
    this.isReceiving = false;
    const collator = new Intl.Collator("en", { numeric: true });
    const sorted = files.toSorted((a, b) => collator.compare(getRelativePath(a), getRelativePath(b)));
    if (sorted.length) this.emitEvent("filesadd", sorted);
  }

  /**
   * POST `files` with `fields` to `url`, showing the progress and every failure.
   * Resolves to whether all batches were accepted. A failed batch does not stop the others.
   */
  async uploadFiles(url, files, { fields = {}, getName = getRelativePath } = {}) {
    let [doneCount, isComplete] = [0, true];
    this.problems = [];
    activeUploadCount++;
    for (const batch of splitBatches(files)) {
      this.progress = { done: doneCount, total: files.length };
      const body = new FormData();
      for (const [name, value] of Object.entries(fields)) body.append(name, value);
      for (const file of batch) body.append("files", file, getName(file));
      const { problems = [] } = await fetchJson(url, body).catch((error) => {
        isComplete = false;
        const others = batch.length > 1 ? ` and ${batch.length - 1} more` : "";
        return { problems: [`Not added: ${getName(batch[0])}${others}. ${error.message}`] };
      });
      this.problems = [...this.problems, ...problems];
      doneCount += batch.length;
    }
    activeUploadCount--;
    this.progress = null;
    return isComplete;
  }

  renderTemplate() {
    const label = this.getAttribute("label");
    const handleChange = ({ target }) => {
      this.#addFiles([...target.files]);
      target.value = "";
    };
    return html`
      <div class="picker ${this.isReceiving ? "receiving" : ""}">
        <span class="row">
          <label class="button">
            <input type="file" multiple class="unseen" aria-label="${label}: choose files" @change=${handleChange}>Choose files
          </label>
          <label class="button">
            <input type="file" webkitdirectory class="unseen" aria-label="${label}: choose a folder" @change=${handleChange}>Choose a folder
          </label>
        </span>
        <span class="hint">${this.getAttribute("hint")}</span>
        ${this.progress ? html`
          <span class="row hint" role="status">
            <progress aria-label="Upload" value=${this.progress.done / this.progress.total}></progress>
            Sending ${this.progress.done + 1} of ${this.progress.total}
          </span>` : nothing}
      </div>
      ${this.problems.map((text) => html`<p class="problem" role="alert">${text}</p>`)}`;
  }
}

customElements.define("file-picker", FilePicker);
