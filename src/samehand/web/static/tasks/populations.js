// The Populations page: calibrate and validate on a laboratory's own writers.

import { fetchJson } from "../api.js";
import { Report } from "../job.js";
import { formatCount, html, nothing, render, reportErrors, showToast } from "../ui.js";
import { getById, renderMessages, revealResult } from "./common.js";
import "./uploads.js";

const EXAMPLE_NAME = "Example (synthetic writers, not for casework)";
const form = getById("laboratory");
const [picker, jobStatus] = ["file-picker", "job-status"].map((name) => form.querySelector(name));
// The form's own `name` and `method` hide its fields of those names.
const fields = form.elements;
const report = new Report();
let chosenFiles = [];

function showResult({ name, summary, explanation, figures, remarks = [], report: reportHtml }) {
  render(html`
    <section class="card result" aria-label="Validation">
      <p class="hint">The population <bdi>${name}</bdi></p>
      <h2 tabindex="-1">${summary}</h2>
      <p>${explanation}</p>
      <div class="window">${renderMessages(remarks, "caution")}</div>
      <table class="stacking"><tbody>${figures.map(([label, value]) => html`<tr><th scope="row">${label}</th><td>${value}</td></tr>`)}</tbody></table>
    </section>`, getById("result"));
  if (reportHtml) report.show(reportHtml, "samehand-validation.html");
  else report.hide();
  revealResult(getById("result"));
}

const showStoredPopulation = reportErrors(async () => {
  if (location.hash) showResult(await fetchJson(`/api/populations/${encodeURIComponent(location.hash.slice(1))}`));
});

const updateForm = reportErrors(async () => {
  const isCalibration = fields.task.value === "calibrate";
  fields.name.closest("label").hidden = fields.name.disabled = !isCalibration;
  fields.population.closest("label").hidden = fields.population.disabled = isCalibration;
  getById("start").textContent = isCalibration ? "Calibrate and validate" : "Validate";
  const names = await fetchJson(`/api/populations?${new URLSearchParams({ method: fields.method.value })}`);
  render(names.map((name) => html`<option value=${name}>${name}</option>`), fields.population);
});

function setChosenFiles(files) {
  chosenFiles = files;
  render(files.length ? html`
    <b>${formatCount(files.length, "file")} chosen.</b>
    <button type="button" class="quiet" @click=${() => setChosenFiles([])}>Clear</button>` : nothing, getById("chosen"));
}

function startJob(url, options) {
  history.replaceState(null, "", location.pathname);
  render(nothing, getById("result"));
  report.hide();
  jobStatus.start(url, options);
  jobStatus.scrollIntoView({ block: "center" });
}

form.onsubmit = reportErrors(async (event) => {
  event.preventDefault();
  if (!chosenFiles.length) return showToast("Add your writers’ scans first.", { isError: true });
  const { task, ...options } = Object.fromEntries(new FormData(form));
  const url = `/api/writers/${(await fetchJson("/api/writers", {})).id}`;
  if (await picker.uploadFiles(`${url}/files`, chosenFiles)) startJob(`${url}/jobs`, options);
});
getById("example").onclick = reportErrors(async () => {
  const { id } = await fetchJson("/api/writers", { example: true });
  startJob(`/api/writers/${id}/jobs`, { name: EXAMPLE_NAME });
});
jobStatus.addEventListener("jobend", async ({ detail: { result } }) => {
  if (!result) return;
  // After a reload, the last job's result does not displace the population that the address names.
  if (location.hash && location.hash !== `#${result.item?.id}`) return;
  if (!result.item) return showResult(result);
  window.dispatchEvent(new Event("itemschange"));
  if (!(await fetchJson("/api/items?kind=population")).some(({ id }) => id === result.item.id)) return;
  history.replaceState(null, "", result.item.url);
  showStoredPopulation();
});
picker.addEventListener("filesadd", ({ detail }) => setChosenFiles([...chosenFiles, ...detail]));
form.onchange = ({ target }) => ["task", "method"].includes(target.name) && updateForm();
window.addEventListener("itemschange", updateForm);
window.addEventListener("hashchange", showStoredPopulation);
updateForm();
showStoredPopulation();
