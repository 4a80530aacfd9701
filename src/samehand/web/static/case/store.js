// The case as the server last sent it, and the edits that the server has not yet confirmed.

import { fetchJson, requestJson } from "../api.js";

const SAVE_DELAY_MS = 400;
const POLL_INTERVAL_MS = 1500;
const UNREACHABLE_CODES = [undefined, "workspace.app.token_required"];

export class CaseStore {
  item = null;
  /** Why the server's copy cannot be read; null if it can. */
  error = null;
  /** By `kind/id/field`: {kind, id, field, base, value}, and `error` once saving it has failed. */
  drafts = new Map();
  #requestCount = 0;
  #queue = Promise.resolve();
  #saveTimer = null;

  /** Without `caseId`, the first change creates the case. `onchange` follows every change. */
  constructor(caseId, blankContents, onchange) {
    Object.assign(this, { caseId, contents: blankContents, onchange });
    this.loaded = this.refresh();
    setInterval(() => document.hidden || this.#requestCount || this.refresh(), POLL_INTERVAL_MS);
  }

  get url() {
    return `/api/cases/${this.caseId}`;
  }

  get hasUnsavedChanges() {
    return this.drafts.size > 0 || this.#requestCount > 0;
  }

  /** `record` with its unconfirmed edits. */
  applyDrafts(kind, record) {
    const drafts = [...this.drafts.values()].filter((draft) => draft.kind === kind && draft.id === record.id);
    return { ...record, ...Object.fromEntries(drafts.map(({ field, value }) => [field, value])) };
  }

  /** `record` is as it was shown. The edit is saved after a pause in typing, or by `saveDrafts`. */
  edit(kind, record, field, value) {
    const key = `${kind}/${record.id}/${field}`;
    const draft = this.drafts.get(key) ?? { kind, id: record.id, field, base: record[field] };
    this.drafts.set(key, Object.assign(draft, { value, error: null }));
    clearTimeout(this.#saveTimer);
    this.#saveTimer = setTimeout(() => this.saveDrafts(), SAVE_DELAY_MS);
    this.onchange();
  }

  /** Resolves to the message of an edit that could not be saved, if there is one. */
  async saveDrafts() {
    clearTimeout(this.#saveTimer);
    if (this.drafts.size) await this.#enqueue(() => this.#sendDrafts()).catch((error) => (this.error = error));
    await this.#queue;
    return [...this.drafts.values()].find(({ error }) => error)?.error.message ?? this.error?.message;
  }

  async #sendDrafts() {
    for (const [key, draft] of this.drafts) {
      if (draft.error && !UNREACHABLE_CODES.includes(draft.error.code)) continue;
      const { error, ...edit } = draft;
      try {
        this.#accept(await fetchJson(`${this.url}/edits`, edit));
        if (draft.value === edit.value) this.drafts.delete(key);
        else Object.assign(draft, { base: edit.value, error: null });
      } catch (error) {
        if (draft.value === edit.value) draft.error = error;
      }
    }
  }

  /** Save a conflicting draft over the other tab's value. */
  overwriteConflict(draft) {
    Object.assign(draft, { base: draft.error.parameters.current, error: null });
    this.saveDrafts();
  }

  discardDraft({ kind, id, field }) {
    this.drafts.delete(`${kind}/${id}/${field}`);
    this.onchange();
    this.refresh();
  }

  /** A request to one of the case's routes, which answer with the case. They are sent in order. */
  sendRequest(method, path, body) {
    return this.#enqueue(async () => this.#accept(await requestJson(method, `${this.url}/${path}`, body)));
  }

  /** Fetch other tabs' changes, and retry the edits that did not reach the server. */
  async refresh() {
    if (!this.caseId) return;
    const hadError = this.error;
    try {
      const revision = this.item ? this.contents.revision : -1;
      const response = await fetchJson(`${this.url}?revision=${revision}`);
      const isChanged = response.contents || response.item.name !== this.item?.name || hadError;
      if (!isChanged) return;
      this.#accept(response);
      if (hadError) this.saveDrafts();
    } catch (error) {
      this.error = error;
    }
    this.onchange();
  }

  #accept(response) {
    const { item, contents } = response;
    if (contents && contents.revision >= this.contents.revision) this.contents = contents;
    Object.assign(this, { item, error: null });
    return response;
  }

  #enqueue(task) {
    this.#requestCount++;
    this.onchange();
    const result = this.#queue.then(() => this.#createCase()).then(task);
    this.#queue = result
      .catch(() => {})
      .then(() => {
        this.#requestCount--;
        // The next successful poll then retries.
        this.error ??= [...this.drafts.values()].find(({ error }) => error && UNREACHABLE_CODES.includes(error.code))?.error;
        this.onchange();
      });
    return result;
  }

  async #createCase() {
    if (this.caseId) return;
    const { item } = this.#accept(await fetchJson("/api/cases", {}));
    this.caseId = item.id;
    history.replaceState(null, "", item.url);
  }
}
