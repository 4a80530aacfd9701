// <class-result>: one row for each student. Emits `reportopen` with a report's name and title.

import { Component, formatCount, formatTime, html, nothing, reportErrors } from "../ui.js";
import { openCase, renderMessages, renderRatio } from "./common.js";

const hasLead = (student) => student.flagged || student.hands.length > 0 || student.matches.length > 0;

class ClassResult extends Component {
  static properties = { state: null, url: "" };

  /** Only the current pairing can be opened as a case. */
  #renderCaseButton(text, label, student, { hand, ...options } = {}) {
    const segments = student.hands
      .filter((each) => each.hand === hand)
      .flatMap((each) => each.segments)
      .map(({ path, file_page: page, left, top, right, bottom }) => [path, { left, top, right, bottom, page }]);
    const handleClick = reportErrors(() => openCase(`${this.url}/case`, { student: student.student, segments, ...options }));
    return html`<button class="quiet" aria-label=${label} ?disabled=${!this.state.is_current} @click=${handleClick}>${text}</button>`;
  }

  #renderReportButton(text, name, title) {
    return html`<button class="quiet" aria-label="${text}: ${title}" @click=${() => this.emitEvent("reportopen", { name, title })}>${text}</button>`;
  }

  #renderLeads(student) {
    const renderMatch = ({ statement, student: other, writing, hand, ratio }) => html`
      <p class="lead-note"><span class="badge warning">${ratio ? "Match" : "Copy"}</span> ${statement}
        ${this.#renderCaseButton("Compare in full", `Compare in full: ${student.student} with ${other}`, student, { other, writing, hand })}
      </p>`;
    return html`
      ${student.hands.length ? html`
        <p class="lead-note"><span class="badge warning">Change of hand</span> ${student.hands_statement}
          ${this.#renderReportButton("See the hands", student.hands_report, `hands of ${student.student}`)}
        </p>` : nothing}
      ${student.matches.map(renderMatch)}`;
  }

  #renderFinding(student) {
    if (student.ratio) {
      const warnings = student.warnings.length ? `${formatCount(student.warnings.length, "warning")} in the report` : "";
      return html`${renderRatio(student.ratio)}${warnings && html`<p class="hint">${warnings}</p>`}`;
    }
    const reason = student.hands.length && student.outcome === "refused" && student.reason_code.includes("multi_writer")
      ? "The script is in more than one hand."
      : student.reason;
    return html`<b>No ratio.</b> <span class="hint">${reason}</span>`;
  }

  #renderRow(student) {
    return html`
      <tr>
        <th scope="row"><bdi>${student.student}</bdi> ${student.flagged ? html`<span class="badge warning">Flagged</span>` : nothing}</th>
        <td>${this.#renderFinding(student)}${this.#renderLeads(student)}</td>
        <td class="actions">
          ${student.report ? [
            this.#renderReportButton("Report", student.report, student.student),
            this.#renderCaseButton("Open as a case", `Open as a case: ${student.student}`, student),
          ] : nothing}
        </td>
      </tr>`;
  }

  renderTemplate() {
    const { result, is_current: isCurrent } = this.state;
    return html`
      <section class="card result ${result.students.some(hasLead) ? "different" : "same"} ${isCurrent ? "" : "outdated"}" aria-label="Result">
        ${isCurrent ? nothing : html`<p class="caution" role="alert">The pairing or the population has changed since this check. Check the class again before you rely on it.</p>`}
        <h2 tabindex="-1">${result.summary}</h2>
        ${renderMessages(result.explanation, "")}
        <div class="row">
          <span class="hint grow">Checked ${formatTime(1000 * result.checked_at)} with the population <bdi>${result.population}</bdi>.</span>
          <a class="button" href="${this.url}/summary.csv" download>Save the table</a>
          <a class="button" href="${this.url}/reports.zip" download>Save all reports</a>
        </div>
        <table class="stacking students">
          <thead><tr><th scope="col">Student</th><th scope="col">Script against their known writing</th><th scope="col"><span class="unseen">Actions</span></th></tr></thead>
          <tbody>${result.students.map((student) => this.#renderRow(student))}</tbody>
        </table>
      </section>`;
  }
}

customElements.define("class-result", ClassResult);
