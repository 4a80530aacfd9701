// The Hands page: where the hand changes in one document.

import { Report } from "../job.js";
import { SampleList } from "../samples.js";
import { html, nothing, render, reportErrors, showToast } from "../ui.js";
import { getById, loadExamplePage, renderMessages, renderRatio, revealResult } from "./common.js";

const form = getById("hands");
const jobStatus = form.querySelector("job-status");
const samples = new SampleList(getById("files"), clearResult);
const report = new Report();

function clearResult() {
  render(nothing, getById("result"));
  report.hide();
}

function renderChange({ page, path, file_page: filePage, hand, ratio }) {
  return html`
    <tr>
      <th scope="row">Hand ${hand} takes over on page ${page}<p class="hint"><bdi>${path}</bdi>, page ${filePage}</p></th>
      <td>${renderRatio(ratio)}<p class="hint">${ratio ? "Against the writing before it, with no allowance for having been picked out." : "No ratio."}</p></td>
    </tr>`;
}

function showResult({ files, summary, changes, warnings, problems, report: reportHtml }) {
  render(html`
    <section class="card result ${changes.length ? "different" : ""}" aria-label="Result">
      <p class="hint">In <bdi>${files.join(", ")}</bdi></p>
      <h2 tabindex="-1">${summary}</h2>
      ${renderMessages(problems, "problem")}${renderMessages(warnings, "caution")}
      ${changes.length ? html`<table class="stacking"><tbody>${changes.map(renderChange)}</tbody></table>` : nothing}
    </section>`, getById("result"));
  report.show(reportHtml, "samehand-hands.html");
}

async function startJob() {
  if (!samples.samples.length) return showToast("Add at least one file first.", { isError: true });
  const body = new FormData(form);
  samples.appendTo(body, "files");
  clearResult();
  if ((await jobStatus.start("/api/hands/jobs", body))?.result) revealResult(getById("result"));
}

form.onsubmit = (event) => {
  event.preventDefault();
  startJob();
};
getById("example").onclick = reportErrors(async () => {
  const files = await Promise.all(["page-1.png", "page-2.png"].map(loadExamplePage));
  for (const sample of [...samples.samples]) samples.remove(sample);
  samples.add(files);
  await startJob();
});
jobStatus.addEventListener("jobend", ({ detail: job }) => job.result && showResult(job.result));
