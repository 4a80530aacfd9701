// A collection's Search tab.

import { Report } from "../job.js";
import { SampleList } from "../samples.js";
import { formatCount, html, nothing, render, reportErrors, showToast } from "../ui.js";
import { getById, loadExamplePage, openCase, renderMessages, renderRatio, revealResult } from "./common.js";
import { getPopulation, renderThumbnail, url } from "./stored_pages.js";

const form = getById("search-form");
const jobStatus = form.querySelector("job-status");
const samples = new SampleList(getById("questioned"), clearResult);
const report = new Report(getById("search-report"));

function clearResult() {
  render(nothing, getById("search-result"));
  report.hide();
}

function renderMatch(result, match, isWriter) {
  const name = isWriter ? match.writer : match.name;
  const body = { search_id: result.search_id, page_id: match.id, whole_writer: isWriter };
  return html`
    <li class="hit">
      ${renderThumbnail(match)}
      <div>
        <bdi class="name">${name}</bdi>
        <p class="hint"><bdi>${isWriter ? formatCount(match.page_count, "page") : match.writer}</bdi></p>
        <button aria-label="Compare in full: ${name}" @click=${reportErrors(() => openCase(`${url}/search/case`, body))}>Compare in full</button>
      </div>
      ${match.ratio ? html`
        <div><p class="hint">This comparison alone</p>${renderRatio(match.ratio)}</div>
        <div><p class="hint">Allowing for the search</p>${renderRatio(match.ratio_after_search)}</div>`
      : html`<p class="hint">No ratio. ${match.reason}</p>`}
    </li>`;
}

function showResult(result) {
  const renderList = (title, matches, isWriter) => matches.length
    ? html`<h3>${title}</h3><ol class="pages" aria-label=${title}>${matches.map((match) => renderMatch(result, match, isWriter))}</ol>`
    : nothing;
  render(html`
    <section class="card result ${result.is_candidate ? "same" : ""}" aria-label="Search result">
      <p class="hint">Searched for <bdi>${result.questioned.join(", ")}</bdi></p>
      <h2 tabindex="-1">${result.summary}</h2>
      <p>${result.explanation.join(" ")}</p>
      ${renderMessages(result.warnings, "caution")}
      ${renderList("Writers", result.writers, true)}
      ${renderList("Pages", result.matches, false)}
    </section>`, getById("search-result"));
  report.show(result.report, "samehand-search.html");
}

async function startSearch() {
  if (!samples.samples.length) return showToast("Add the questioned writing first.", { isError: true });
  const body = new FormData(form);
  body.append("population", getPopulation());
  samples.appendTo(body, "questioned");
  clearResult();
  if ((await jobStatus.start(`${url}/search`, body))?.result) revealResult(getById("search-result"));
}

form.onsubmit = (event) => {
  event.preventDefault();
  startSearch();
};
getById("search-example").onclick = reportErrors(async () => {
  const file = await loadExamplePage("note.png");
  for (const sample of [...samples.samples]) samples.remove(sample);
  samples.add([file]);
  await startSearch();
});
jobStatus.addEventListener("jobend", ({ detail: job }) => job.result && showResult(job.result));
