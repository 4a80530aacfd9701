// Jobs that run on the server: <job-status> follows those of one key, <active-jobs> links to all.

import { fetchJson, requestJson } from "./api.js";
import { Component, html, nothing, reportErrors } from "./ui.js";

const POLL_INTERVAL_MS = 300;
const HEADER_POLL_INTERVAL_MS = 2000;

const isActive = (job) => ["queued", "running"].includes(job.state);
const sleep = (delayMs) => new Promise((resolve) => setTimeout(resolve, delayMs));

function renderProgress({ done, total }) {
  return html`<progress aria-label="Progress" value=${total ? done / total : nothing}></progress>`;
}

/**
 * Progress, a Stop button and errors for the jobs of `key`, also after a reload.
 * Emits `jobend` with each job that ends; with `replay`, also with the last that ended earlier.
 */
class JobStatus extends Component {
  static properties = { key: null, job: null, error: "" };
  #followedKey = null;
  #following = Promise.resolve();

  /** POST `body` to a route that starts a job. Resolves to the ended job, or null if none began. */
  async start(url, body = {}) {
    this.error = "";
    this.job ??= { state: "queued", title: "Starting" };
    try {
      return await this.follow(await fetchJson(url, body));
    } catch (error) {
      Object.assign(this, { job: null, error: error.message });
      return null;
    }
  }

  /** Show `job` once those before it have ended. Resolves to the ended job. */
  follow(job) {
    const ended = this.#following.then(() => this.#waitForJob(job));
    this.#following = ended.catch((error) => Object.assign(this, { job: null, error: error.message }));
    return ended;
  }

  async #waitForJob(job) {
    for (let delayMs = 30; ; delayMs = Math.min(2 * delayMs, POLL_INTERVAL_MS)) {
      this.job = job = await fetchJson(`/api/jobs/${job.id}`);
      if (!isActive(job)) break;
      await sleep(delayMs);
    }
    Object.assign(this, { job: null, error: job.error?.error ?? "" });
    this.emitEvent("jobend", job);
    return job;
  }

  async handleRendered() {
    const key = this.key ?? this.getAttribute("key");
    if (!key || key === this.#followedKey) return;
    this.#followedKey = key;
    if (this.job) return;
    const jobs = await fetchJson(`/api/jobs?${new URLSearchParams({ key })}`).catch(() => []);
    if (this.job) return;
    const active = jobs.filter(isActive);
    const replayed = this.hasAttribute("replay") ? jobs.slice(-1) : [];
    for (const job of active.length ? active : replayed) this.follow(job).catch(() => {});
  }

  renderTemplate() {
    const { job } = this;
    if (!job) return this.error ? html`<p class="problem" role="alert">${this.error}</p>` : nothing;
    const cancelJobs = reportErrors(() => requestJson("DELETE", `/api/jobs?${new URLSearchParams({ key: job.key })}`));
    return html`
      <div class="row">
        ${renderProgress(job)}
        <span role="status">${job.stage || job.title}${job.total > 1 ? ` (${job.done} of ${job.total})` : ""}</span>
        <button type="button" ?hidden=${!job.key} @click=${cancelJobs}>Stop</button>
      </div>`;
  }
}

class ActiveJobs extends Component {
  static properties = { jobs: [] };

  async connectedCallback() {
    do {
      const jobs = await fetchJson("/api/jobs").catch(() => []);
      this.jobs = jobs.filter((job) => job.state === "running" && job.url && job.url !== location.pathname);
      await sleep(HEADER_POLL_INTERVAL_MS);
    } while (this.jobs.length);
  }

  renderTemplate() {
    return this.jobs.map((job) => html`<a href=${job.url}>${renderProgress(job)}${job.title}</a>`);
  }
}

customElements.define("job-status", JobStatus);
customElements.define("active-jobs", ActiveJobs);
