// The result of a case, and its log.

import { formatCount, formatTime, html, nothing } from "../ui.js";

function renderFinding({ sentences, warnings }) {
  return html`
    ${sentences.map((sentence) => html`<p>${sentence}</p>`)}
    ${warnings.map((warning) => html`<p class="caution">${warning}</p>`)}`;
}

function renderWarningCount({ wording }) {
  const count = wording?.warnings.length;
  return count ? html`<span class="badge warning">${formatCount(count, "warning")}</span>` : nothing;
}

function renderRatio(comparison) {
  return html`<span class="ratio ${comparison.leaning}">${comparison.ratio}</span> ${comparison.verbal} ${renderWarningCount(comparison)}`;
}

function formatHeadline(comparisons, pairs, getName) {
  if (!comparisons.length) return `${formatCount(pairs.length, "pair")} of questioned items compared`;
  const rows = Map.groupBy(comparisons, (each) => each.questioned_id);
  return [...rows].map(([id, row]) => {
    const supported = row.filter(({ leaning }) => leaning === "same").toSorted((a, b) => b.log10_lr - a.log10_lr);
    const lines = supported.map((each) =>
      html`<span><bdi>${getName(id)}</bdi> and <bdi>${getName(each.other_id)}</bdi>: ${each.ratio}, ${each.verbal}</span>`);
    const refusedCount = row.filter(({ log10_lr }) => log10_lr === null).length;
    const remarks = [
      !supported.length && refusedCount < row.length && `no support for any subject${refusedCount ? " that was compared" : ""}`,
      refusedCount && `${formatCount(refusedCount, "comparison")} refused`,
    ].filter(Boolean);
    return [...lines, remarks.length ? html`<span><bdi>${getName(id)}</bdi>: ${remarks.join("; ")}</span>` : nothing];
  });
}

function renderSubjectTable(row, getName, assumption) {
  const hasOthers = row.some((each) => each.against_others);
  const remark = hasOthers ? assumption : row[0].against_others_reason;
  return html`
    <table class="ratios">
      <caption><bdi>${getName(row[0].questioned_id)}</bdi> against each subject</caption>
      <thead>
        <tr>
          <th scope="col">Subject</th><th scope="col">Likelihood ratio</th>
          ${hasOthers ? html`<th scope="col">Against the other subjects</th>` : nothing}
        </tr>
      </thead>
      <tbody>
        ${row.map((each) => {
          const [ratio, words] = each.against_others?.split(": ") ?? [];
          return html`
            <tr>
              <th scope="row"><bdi>${getName(each.other_id)}</bdi></th>
              <td>${renderRatio(each)}</td>
              ${hasOthers ? html`<td><span class="ratio">${ratio}</span> ${words}</td>` : nothing}
            </tr>`;
        })}
      </tbody>
    </table>
    ${remark ? html`<p class="hint">${remark}</p>` : nothing}`;
}

function renderPairTable(pairs, getName) {
  return html`
    <table class="ratios">
      <caption>Do the questioned items share a writer?</caption>
      <thead><tr><th scope="col">Items</th><th scope="col">Likelihood ratio</th></tr></thead>
      <tbody>
        ${pairs.map((pair) => html`
          <tr>
            <th scope="row"><bdi>${getName(pair.questioned_id)}</bdi> and <bdi>${getName(pair.other_id)}</bdi></th>
            <td>${renderRatio(pair)}</td>
          </tr>`)}
      </tbody>
    </table>`;
}

export function renderResult({ result, sides, caution, closed_set_assumption }) {
  if (!result) return nothing;
  const getName = (id) => sides.find((side) => side.id === id)?.name ?? "";
  const { comparisons, questioned_pairs: pairs } = result;
  const all = [...comparisons, ...pairs];
  if (all.length === 1 && all[0].wording) {
    return html`
      <section class="card result ${all[0].leaning}" id="result" aria-labelledby="result-title">
        <h2 id="result-title" tabindex="-1">${all[0].wording.headline}</h2>
        ${renderFinding(all[0].wording)}
      </section>`;
  }
  return html`
    <section class="card result" id="result" aria-labelledby="result-title">
      <h2 id="result-title" tabindex="-1">${formatHeadline(comparisons, pairs, getName)}</h2>
      <p>${caution}</p>
      ${[...Map.groupBy(comparisons, (each) => each.questioned_id).values()].map((row) => renderSubjectTable(row, getName, closed_set_assumption))}
      ${pairs.length ? renderPairTable(pairs, getName) : nothing}
      <div class="findings">
        ${all.filter(({ wording }) => wording).map((each) => html`
          <details ?open=${each.log10_lr === null || (each.leaning === "same" && each.wording.warnings.length)}>
            <summary><bdi>${getName(each.questioned_id)}</bdi> against <bdi>${getName(each.other_id)}</bdi> ${renderWarningCount(each)}</summary>
            ${renderFinding(each.wording)}
          </details>`)}
      </div>
    </section>`;
}

function renderLogEntry(entry, number) {
  const { method, population, text, false_accept } = entry.settings;
  const settings = [method, population || "bundled population", text && `“${text}”`, false_accept && `false accepts ${false_accept}`];
  const formatExhibit = ({ number, name, pages, regions, words }) =>
    `${number} ${name}` + (pages.length ? `, pages ${pages}` : "") +
    (regions.length ? `, ${formatCount(regions.length, "region")}` : "") + (words.length ? ", cut by hand" : "");
  return html`
    <li>
      <b>Run ${number}</b> <span class="hint">${[formatTime(entry.time), entry.examiner, ...settings].filter(Boolean).join(" · ")}</span>
      <p class="hint">${entry.exhibits.map(formatExhibit).join("; ")}</p>
      ${entry.state === "finished" ? nothing : html`<p>Started, and not finished.</p>`}
      ${[...entry.comparisons, ...entry.questioned_pairs].map((each) => html`
        <p><bdi>${each.questioned}</bdi> against <bdi>${each.other}</bdi>: <b>${each.ratio}</b>, ${each.verbal}</p>`)}
    </li>`;
}

export function renderLog({ log }) {
  if (!log.length) return nothing;
  return html`
    <details class="card" id="log">
      <summary>Log of comparisons <span class="hint">${formatCount(log.length, "run")}; none can be removed</span></summary>
      <ol class="log">${log.map((entry, index) => renderLogEntry(entry, index + 1)).reverse()}</ol>
    </details>`;
}
