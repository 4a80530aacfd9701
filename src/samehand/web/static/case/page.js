// <case-page>: the screen of one case, from its first scan to its report.

import "../shell.js";
import "../charts/editor.js";
import "./side.js";
import { fetchJson } from "../api.js";
import { importItem } from "../items.js";
import { Report } from "../job.js";
import { Component, html, nothing, repeat, reportErrors } from "../ui.js";
import { FIELD_LABELS, bindFields } from "./fields.js";
import { renderLog, renderResult } from "./result.js";
import { CaseStore } from "./store.js";

const REPORT_REFRESH_DELAY_MS = 1500;
const ROLES = {
  questioned: { title: "Questioned writing", noun: "Item", add: "Add a questioned item", hint: "The writing whose author is in doubt. The files of one item count as one sample." },
  subject: { title: "Known writing", noun: "Subject", add: "Add a subject", hint: "Each subject’s samples are pooled. The more, the better." },
};

const pageData = JSON.parse(document.getElementById("page-data").textContent);
const report = new Report();

class CasePage extends Component {
  static properties = { methods: pageData.methods };
  #store = new CaseStore(pageData.caseId, pageData.blank, () => this.scheduleRender());
  /** The revision of the case that the report on show, or the one being written, is of. */
  #reportRevision = null;
  #reportTimer = null;

  async connectedCallback() {
    super.connectedCallback();
    window.addEventListener("beforeunload", (event) => {
      if (!this.#store.hasUnsavedChanges) return;
      this.#store.saveDrafts();
      event.preventDefault();
    });
    await this.#store.loaded;
    if (location.search !== "?compare" || !this.#store.item) return;
    history.replaceState(null, "", location.pathname);
    requestAnimationFrame(() => this.#compare());
  }

  async #compare() {
    const status = this.querySelector("#compare-job");
    if (status.job) return;
    status.error = (await this.#store.saveDrafts()) ?? (this.#store.caseId ? "" : "Add the questioned writing first.");
    if (!status.error) status.start(`${this.#store.url}/compare`);
  }

  async #handleComparisonEnd({ detail: job }) {
    await this.#store.refresh();
    if (job.state !== "finished") return;
    requestAnimationFrame(() => {
      if (!document.activeElement.matches("input, textarea, dialog *")) {
        this.querySelector("#result-title")?.focus({ preventScroll: true });
        this.querySelector("#result")?.scrollIntoView();
      }
      this.#writeReport();
    });
  }

  async #writeReport() {
    const store = this.#store;
    const status = this.querySelector("#report-job");
    if (!store.contents.result || status.job) return;
    this.#reportRevision = store.contents.revision;
    this.scheduleRender();
    const job = await status.start(`${store.url}/report`);
    await store.refresh();
    if (job?.state === "finished" && store.contents.result) {
      const name = (store.contents.details.number || store.item.name || "report").replace(/[^\p{L}\p{N}]+/gu, "-");
      report.show(job.result, `samehand-${name.slice(0, 60)}.html`);
    } else {
      this.#reportRevision = null;
    }
    this.scheduleRender();
  }

  /** A report is saved only as the case now stands: it is rewritten after any change. */
  handleRendered() {
    const { contents, hasUnsavedChanges } = this.#store;
    if (!contents.result) this.#reportRevision = null;
    if (this.#reportRevision === null) return report.hide();
    const isStale = this.#reportRevision !== contents.revision;
    report.section.inert = isStale || hasUnsavedChanges || Boolean(this.querySelector("#report-job").job);
    clearTimeout(this.#reportTimer);
    if (isStale) this.#reportTimer = setTimeout(() => this.#writeReport(), REPORT_REFRESH_DELAY_MS);
  }

  async #openExample() {
    location.href = `${(await fetchJson("/api/cases/example", {})).item.url}?compare`;
  }

  async #addSide(role) {
    const names = this.#store.contents.sides.map(({ name }) => name);
    let number = 1 + this.#store.contents.sides.filter((side) => side.role === role).length;
    while (names.includes(`${ROLES[role].noun} ${number}`)) number++;
    await this.#store.sendRequest("POST", "sides", { role, name: `${ROLES[role].noun} ${number}` });
    requestAnimationFrame(() => this.querySelector(`#${role} case-side:last-of-type .title`).select());
  }

  async #importPopulation({ target }) {
    const [file] = target.files;
    target.value = "";
    const { name } = await importItem(file);
    this.methods = await fetchJson("/api/methods");
    this.#store.edit("settings", this.#store.contents.settings, "population", name);
  }

  #renderHeading() {
    const store = this.#store;
    const { details, exhibits, log } = store.contents;
    if (!store.item) return html`<div class="row heading"><h1>Compare handwriting</h1></div>`;
    const isFailing = [...store.drafts.values()].some(({ error }) => error);
    const hasContent = Boolean(exhibits.length || log.length || details.notes || details.opinion);
    return html`
      <item-bar class="heading" .item=${store.item} .hasContent=${hasContent} .suggestedName=${details.number}
        .status=${isFailing ? "Not saved" : store.hasUnsavedChanges ? "Saving…" : ""}
        @itemchange=${({ detail }) => (store.item = detail)}></item-bar>`;
  }

  #renderProblems() {
    const store = this.#store;
    const failed = store.error ? [] : [...store.drafts.values()].filter(({ error }) => error);
    return html`
      <div class="problems">
        ${store.error ? html`<p class="problem" role="alert">${store.error.message}</p>` : nothing}
        ${failed.map((draft) => html`
          <p class="problem row" role="alert">
            <span class="grow">${FIELD_LABELS[draft.field]} is not saved. ${draft.error.message}</span>
            ${draft.error.code === "workspace.case.edit_conflict" ? html`<button @click=${() => store.overwriteConflict(draft)}>Keep mine</button>` : nothing}
            <button @click=${() => store.discardDraft(draft)}>Discard mine</button>
          </p>`)}
      </div>`;
  }

  #renderRole(role, method) {
    const store = this.#store;
    const sides = store.contents.sides.filter((side) => side.role === role);
    const exhibits = Map.groupBy(store.contents.exhibits.map((each) => store.applyDrafts("exhibit", each)), (each) => each.side_id);
    return html`
      <section id=${role} aria-labelledby="${role}-title">
        <h2 id="${role}-title">${ROLES[role].title}</h2>
        <p class="hint">${ROLES[role].hint}</p>
        ${repeat(sides, ({ id }) => id, (side) => html`
          <case-side class="card side samples" .store=${store} .side=${store.applyDrafts("side", side)} .method=${method}
            .exhibits=${exhibits.get(side.id) ?? []} .canRemove=${sides.length > 1}></case-side>`)}
        <p><button @click=${reportErrors(() => this.#addSide(role))}>${ROLES[role].add}</button></p>
      </section>`;
  }

  #renderSettings(settings, method) {
    const store = this.#store;
    const { renderInput, renderSelect } = bindFields(store, "settings", settings);
    const toValue = (name = "") => (name === pageData.bundledPopulation ? "" : name);
    const populations = method.populations.map((name) => [toValue(name), name]);
    if (!populations.some(([value]) => value === settings.population)) {
      populations.unshift([settings.population, settings.population ? `${settings.population} (not here)` : "None yet"]);
    }
    const selectDefaultPopulation = (name) =>
      store.edit("settings", settings, "population", toValue(this.methods.find((each) => each.name === name).populations[0]));
    return html`
      <section class="card" aria-labelledby="settings-title">
        <h2 id="settings-title">Settings</h2>
        <div class="fields">
          ${renderSelect("method", this.methods.map(({ name }) => [name, name]), { hint: method.description, onchange: selectDefaultPopulation })}
          ${renderSelect("population", populations, { hint: html`
            The other writers that the samples are judged against.
            <label class="link"><input type="file" class="unseen" @change=${reportErrors((event) => this.#importPopulation(event))}>Import a file</label>` })}
          ${renderInput("false_accept", { placeholder: "Optional, such as 1%", hint: "Adds a decision that lets this share of other writers through." })}
        </div>
        ${method.takes_text ? renderInput("text", { hint: "Lets a line be cut into words or characters. Leave it empty if each file is named after the one that it shows." }) : nothing}
        ${method.takes_sentence ? renderInput("text", { label: "What the sentence says", hint: "Optional, for files marked as a sentence that backs the signature." }) : nothing}
      </section>`;
  }

  #renderDetails() {
    const details = this.#store.applyDrafts("details", this.#store.contents.details);
    const { renderInput, renderTextarea } = bindFields(this.#store, "details", details);
    return html`
      <section class="card" aria-labelledby="details-title">
        <h2 id="details-title">Case details <span class="hint">for the report; they never change a ratio</span></h2>
        <div class="fields">${renderInput("number", { label: "Case number" })}${renderInput("examiner")}${renderInput("reviewer")}</div>
        <div class="fields">${renderTextarea("notes")}${renderTextarea("opinion")}</div>
      </section>`;
  }

  renderTemplate() {
    const store = this.#store;
    const { caseId, contents } = store;
    if (caseId && !store.item) return store.error ? html`${this.#renderHeading()}${this.#renderProblems()}` : nothing;
    const settings = store.applyDrafts("settings", contents.settings);
    const method = this.methods.find(({ name }) => name === settings.method) ?? this.methods[0];
    const isOutdated = !contents.result && contents.log.at(-1)?.state === "finished";
    return html`
      ${this.#renderHeading()}
      <p class="lead" ?hidden=${contents.exhibits.length}>
        Weigh how strongly the writing supports one writer or another. Nothing is stored until you save the case under a name.
        <span class="row" ?hidden=${caseId}>
          <button @click=${reportErrors(this.#openExample)}>Try an example</button>
          <a class="button quiet" href="/workspace">Open a saved case</a>
        </span>
      </p>
      ${this.#renderProblems()}
      <div class="columns">${this.#renderRole("questioned", method)}${this.#renderRole("subject", method)}</div>
      ${this.#renderSettings(settings, method)}
      <div class="job row">
        <button class="primary large" @click=${this.#compare}>Compare</button>
        <job-status id="compare-job" .key=${caseId && `case/${caseId}/compare`} @jobend=${this.#handleComparisonEnd}></job-status>
        ${isOutdated ? html`<span>The writing or the settings have changed since the last run.</span>` : nothing}
      </div>
      ${renderResult(contents)}
      <case-charts .caseId=${caseId} .contents=${contents} @casechange=${() => store.refresh()}></case-charts>
      ${this.#renderDetails()}
      ${renderLog(contents)}
      <div class="job row" ?hidden=${!contents.result}>
        <button class="primary" ?hidden=${this.#reportRevision !== null} @click=${this.#writeReport}>Show the report</button>
        <job-status id="report-job"></job-status>
      </div>`;
  }
}

customElements.define("case-page", CasePage);
