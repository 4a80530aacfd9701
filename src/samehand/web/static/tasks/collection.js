// The screen of one collection: its heading and tabs, and adding pages.

import { fetchJson, requestJson } from "../api.js";
import { getRelativePath } from "../files.js";
import { formatCount, html, nothing, render, reportErrors, showToast } from "../ui.js";
import "./collection_groups.js";
import "./collection_pages.js";
import "./collection_search.js";
import { getById, renderMessages } from "./common.js";
import { getPopulation, notifyChange, url } from "./stored_pages.js";
import "./uploads.js";

const REFRESH_INTERVAL_MS = 3000;
const MAX_LISTED_NAMES = 3;
const [itemBar, picker, jobStatus] = ["item-bar", "file-picker", "#index-job"].map((name) => document.querySelector(name));
const addForm = getById("add");
let collection = null;
let chosenFiles = [];
let lastRun = null;

function showTab() {
  const tabs = [...document.querySelectorAll(".tabs a")];
  const current = tabs.find((tab) => tab.hash === location.hash) ?? tabs[0];
  for (const tab of tabs) {
    tab.ariaCurrent = tab === current ? "page" : null;
    getById(`${tab.hash.slice(1)}-tab`).hidden = tab !== current;
  }
}

const loadCollection = reportErrors(async () => {
  collection = await fetchJson(url);
  // An unsaved collection stays listed until the app stops, so leaving it loses nothing yet.
  Object.assign(itemBar, { item: collection.item, hasContent: false });
  renderPage();
});

async function relabelPages({ writer, ids }) {
  await fetchJson(`${url}/labels`, { ids, writer });
  lastRun.conflicts = lastRun.conflicts.filter((conflict) => conflict.writer !== writer);
  showToast(`Labelled ${formatCount(ids.length, "page")} as “${writer}”.`);
  notifyChange();
}

function renderLastRun() {
  const { summary, problems, remarks, conflicts } = lastRun;
  return html`
    <p role="status"><b>${summary}</b></p>
    ${conflicts.map((conflict) => html`
      <div class="caution row">
        <span class="grow">Held already under another label or none, and left unchanged: ${formatCount(conflict.ids.length, "page")}.</span>
        <button @click=${reportErrors(() => relabelPages(conflict))}>Relabel as “<bdi>${conflict.writer}</bdi>”</button>
      </div>`)}
    <div class="window">${renderMessages(problems, "problem")}${renderMessages(remarks, "hint")}</div>`;
}

const startIndexing = () => jobStatus.start(`${url}/index`, { population: getPopulation() }).then(renderPage);

function renderWaitingFiles() {
  const discardFiles = reportErrors(() => requestJson("DELETE", `${url}/uploads`).then(loadCollection));
  return html`
    <div class="caution row">
      <span class="grow">Indexing was interrupted, with ${formatCount(collection.waiting, "file")} still to add.</span>
      <button @click=${() => (startIndexing(), renderPage())}>Continue</button>
      <button class="quiet" @click=${discardFiles}>Discard them</button>
    </div>`;
}

function renderPage() {
  if (!collection) return;
  const { title, item, usable, refused, waiting, writers, is_in_memory: isInMemory } = collection;
  render(item ? nothing : html`
    <div class="row">
      <h1><bdi>${title}</bdi></h1>
      <span class="badge ${isInMemory ? "warning" : ""}">${isInMemory ? "In memory only" : "Saved"}</span>
      <span class="grow"></span>
      ${isInMemory ? html`<a class="button" href="/api/unsaved" download title="Import the file to open it again">Export</a>` : nothing}
    </div>`, getById("served-heading"));
  const counts = [`${formatCount(usable, "page")} to search`, refused && `${refused.toLocaleString("en")} not used`, writers.length && formatCount(writers.length, "labelled writer")];
  getById("counts").textContent = usable + refused ? `${counts.filter(Boolean).join(", ")}.` : "Empty so far.";
  const names = chosenFiles.slice(0, MAX_LISTED_NAMES).map(getRelativePath).join(", ") + (chosenFiles.length > MAX_LISTED_NAMES ? "…" : "");
  render(html`<b>${formatCount(chosenFiles.length, "file")}:</b> <bdi>${names}</bdi>`, getById("chosen"));
  addForm.hidden = !chosenFiles.length;
  render(writers.map((name) => html`<option value=${name}></option>`), getById("writer-names"));
  render(html`${waiting && !collection.is_indexing && !jobStatus.job && !picker.progress ? renderWaitingFiles() : nothing}${lastRun ? renderLastRun() : nothing}`, getById("index-result"));
}

function setChosenFiles(files) {
  chosenFiles = files;
  if (!files.length) addForm.reset();
  addForm.oninput();
  renderPage();
}

/** The writers' directories may all lie in the one that was dropped, which is then no label. */
function countRootLength(files) {
  const paths = files.map((file) => getRelativePath(file).split("/"));
  const hasRoot = paths.every((parts) => parts[0] === paths[0][0]) && paths.some((parts) => parts.length > 2);
  return hasRoot ? paths[0][0].length + 1 : 0;
}

addForm.oninput = () => (addForm.writer.disabled = addForm.writer_folders.checked);
addForm.onsubmit = async (event) => {
  event.preventDefault();
  const [files, fields] = [chosenFiles, Object.fromEntries(new FormData(addForm))];
  const rootLength = fields.writer_folders ? countRootLength(files) : 0;
  lastRun = null;
  setChosenFiles([]);
  await picker.uploadFiles(`${url}/uploads`, files, { fields, getName: (file) => getRelativePath(file).slice(rootLength) });
  startIndexing();
};
getById("cancel-add").onclick = () => setChosenFiles([]);
picker.addEventListener("filesadd", ({ detail }) => setChosenFiles([...chosenFiles, ...detail]));
jobStatus.addEventListener("jobend", ({ detail: job }) => {
  lastRun = job.result ?? lastRun;
  notifyChange();
});
setInterval(() => jobStatus.job && notifyChange(), REFRESH_INTERVAL_MS);
itemBar.addEventListener("itemchange", loadCollection);
window.addEventListener("collectionchange", loadCollection);
window.addEventListener("hashchange", showTab);
showTab();
loadCollection();
