// The screen of one class check: its files, their pairing, and the result.

import { fetchJson, requestJson } from "../api.js";
import { createElement } from "../dom.js";
import { Report } from "../job.js";
import { confirmAction, formatCount, html, nothing, render, reportErrors } from "../ui.js";
import "./class_pairing.js";
import "./class_result.js";
import { getById, renderMessages, revealResult } from "./common.js";
import "./uploads.js";

const { classId } = getById("class").dataset;
const url = `/api/classes/${classId}`;
const SIDES = {
  script: { title: "Scripts", field: "pages_per_script", lead: "The writing in question." },
  known: { title: "Known writing", field: "pages_per_known", lead: "Writing that is certainly each student’s." },
};
const report = new Report();
const [itemBar, jobStatus] = ["item-bar", "job-status"].map((name) => document.querySelector(name));
const backButton = createElement("button", {}, "Back to the list");
getById("report-title").after(backButton);
let state = null;
let requests = Promise.resolve();

/** Requests run in order, so that the state on show is the latest. */
function sendRequest(method, path = "", body = undefined) {
  const request = requests.then(async () => {
    itemBar.status = method === "GET" ? "" : "Saving…";
    try {
      state = await requestJson(method, url + path, body);
      return state;
    } finally {
      itemBar.status = "";
      if (state) renderPage();
    }
  });
  requests = request.catch(() => {});
  return request;
}

const loadState = reportErrors(() => sendRequest("GET"));
const updateSettings = reportErrors((change) => sendRequest("PATCH", "", change));
const listFiles = (role) => state.files.filter((file) => file.role === role);

const addFiles = reportErrors(async (role, { target, detail }) => {
  itemBar.status = "Saving…";
  await target.uploadFiles(`${url}/files`, detail, { fields: { role } });
  await loadState();
});

const addTable = reportErrors(async ({ target }) => {
  const body = new FormData();
  body.append("role", "table");
  body.append("files", target.files[0]);
  target.value = "";
  await sendRequest("POST", "/files", body);
});

const removeFiles = reportErrors(async (role) => {
  const text = "They are removed from this class check. Your own files are not touched.";
  if (role === "table" || (await confirmAction({ title: `Remove ${formatCount(listFiles(role).length, "file")}?`, text, action: "Remove" }))) {
    await sendRequest("DELETE", `/files?role=${role}`);
  }
});

function renderSide(role) {
  const { title, field, lead } = SIDES[role];
  const files = listFiles(role);
  const pageCount = files.reduce((sum, file) => sum + file.page_count, 0);
  const canSplit = state.settings[field] || files.some((file) => file.page_count > 1);
  const handleSplit = ({ target }) => updateSettings({ [field]: Math.max(Math.round(target.valueAsNumber) || 0, 0) });
  return html`
    <section class="card" aria-label=${title}>
      <div class="row">
        <h2 class="grow">${title}</h2>
        ${files.length ? html`
          <span class="hint">${formatCount(files.length, "file")}, ${formatCount(pageCount, "page")}</span>
          <button class="quiet" aria-label="Remove all: ${title}" @click=${() => removeFiles(role)}>Remove all</button>` : nothing}
      </div>
      <p class="hint">${lead}</p>
      <file-picker label=${title} hint="Or drop them here: a file or folder for each student, a zip, or one long PDF."
        @filesadd=${(event) => addFiles(role, event)}></file-picker>
      <label class="row inline" ?hidden=${!canSplit}>One long file? Split it every
        <input type="number" min="1" aria-label="${title}: pages for each student" .value=${`${state.settings[field] || ""}`} @change=${handleSplit}>
        pages
      </label>
    </section>`;
}

function renderTableControl() {
  const [table] = listFiles("table");
  return html`
    <div class="row">
      <h2 class="grow">Pairing</h2>
      ${table ? html`
        <span class="hint">By <bdi>${table.name}</bdi></span>
        <button class="quiet" @click=${() => removeFiles("table")}>Remove the table</button>` : nothing}
      <label class="button"><input type="file" accept=".csv,.tsv,.txt" class="unseen" @change=${addTable}>Pair by a table</label>
    </div>
    <p class="hint">
      Files are paired by name, and the parts of a split file in order. A table (CSV) has a column <i>student</i>,
      in the order of the pages, and may have <i>script</i>, <i>pages</i> and <i>known</i>.
    </p>`;
}

function renderSettings() {
  const populations = new Set([...state.populations, state.population]);
  return html`
    <label>Population
      <select @change=${({ target }) => updateSettings({ population: target.value })}>
        ${[...populations].map((name) => html`<option value=${name} .selected=${name === state.population}>${name}</option>`)}
      </select>
    </label>
    <label>Examiner <span class="hint">for the reports</span>
      <input dir="auto" .value=${state.settings.examiner} @change=${({ target }) => updateSettings({ examiner: target.value })}>
    </label>`;
}

const showReport = reportErrors(async ({ detail: { name, title } }) => {
  const opener = document.activeElement;
  backButton.onclick = () => {
    report.hide();
    opener.focus();
  };
  report.show(await fetchJson(`${url}/reports/${encodeURIComponent(name)}`), `${title}.html`);
  getById("report-title").textContent = `Report: ${title}`;
  revealResult(getById("report"));
});

function renderPage() {
  itemBar.item = state.item;
  getById("check").disabled = !listFiles("script").length;
  getById("check").textContent = state.result ? "Check the class again" : "Check the class";
  render(html`
    <div class="columns">${Object.keys(SIDES).map(renderSide)}</div>
    <section class="card" aria-label="Pairing" ?hidden=${!state.files.length}>
      ${renderTableControl()}
      ${state.pairing_problem ? html`<p class="problem" role="alert">${state.pairing_problem}</p>` : nothing}
      ${renderMessages(state.page_problems, "caution")}
      <class-pairing .state=${state} .url=${url} .sendRequest=${sendRequest}></class-pairing>
    </section>
    <section class="card columns" aria-label="Settings">${renderSettings()}</section>`, getById("class"));
  render(
    state.result ? html`<class-result .state=${state} .url=${url} @reportopen=${showReport}></class-result>` : nothing,
    getById("result"),
  );
}

getById("check").onclick = async () => {
  await requests;
  if (!jobStatus.job) jobStatus.start(`${url}/check`);
};
jobStatus.addEventListener("jobend", async ({ detail: job }) => {
  if (job.state !== "finished") return;
  report.hide();
  await loadState();
  revealResult(getById("result"));
});
// Another tab may have edited the class.
document.addEventListener("visibilitychange", () => document.hidden || loadState());
await loadState();
if (state?.result) getById("result").scrollIntoView();
