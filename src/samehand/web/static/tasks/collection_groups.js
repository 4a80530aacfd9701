// A collection's Groups tab: <group-list> shows the stored groups and edits them.

import { fetchJson, requestJson } from "../api.js";
import { Report } from "../job.js";
import { Component, formatCount, html, live, nothing, repeat, reportErrors, showToast } from "../ui.js";
import { getById, openCase, renderPager, renderRatio, toggleMember } from "./common.js";
import { getPopulation, renderThumbnail, url } from "./stored_pages.js";

const form = getById("group-form");
const jobStatus = form.querySelector("job-status");
const report = new Report();

const getTitle = (group) => group.name ?? `Group ${group.number}`;

class GroupList extends Component {
  static properties = { batch: null, pageIds: new Set(), groupIds: new Set() };
  #offset = 0;
  /** By group id, how many members the user has asked to see. */
  #shownCounts = new Map();
  #latestRequestId = 0;

  connectedCallback() {
    window.addEventListener("collectionchange", () => this.loadBatch());
    this.loadBatch();
  }

  loadBatch = reportErrors(async (offset = this.#offset) => {
    const requestId = ++this.#latestRequestId;
    const batch = await fetchJson(`${url}/groups?offset=${offset}`);
    if (!batch.rows.length && offset) return this.loadBatch(0);
    for (const group of batch.rows) {
      while (group.members.length < Math.min(this.#shownCounts.get(group.id) ?? 0, group.page_count)) {
        const members = await fetchJson(`${url}/groups/${group.id}?offset=${group.members.length}`);
        if (!members.length) break;
        group.members.push(...members);
      }
    }
    if (requestId !== this.#latestRequestId) return;
    this.#offset = offset;
    this.batch = batch;
  });

  clearSelection() {
    Object.assign(this, { pageIds: new Set(), groupIds: new Set() });
  }

  #editGroups = reportErrors(async (method, path, body, message) => {
    try {
      await requestJson(method, `${url}/groups/${path}`, body);
      showToast(message);
      this.clearSelection();
      report.hide();
    } finally {
      await this.loadBatch();
    }
  });

  #movePages(group) {
    const message = `Moved ${formatCount(this.pageIds.size, "page")} to ${group ? getTitle(group) : "a new group"}.`;
    this.#editGroups("POST", "move", { ids: [...this.pageIds], group_id: group?.id }, message);
  }

  #renderCompareButton(group, page, label, className) {
    const handleClick = reportErrors(() => openCase(`${url}/groups/${group.id}/case`, { page_id: page.id, population: getPopulation() }));
    return html`
      <button class=${className} aria-label=${label} title="${page.name} against the rest of the group"
        ?hidden=${group.page_count < 2} @click=${handleClick}>Compare in full</button>`;
  }

  #renderMember(group, page) {
    return html`
      <li>
        ${renderThumbnail(page)}
        <label class="row">
          <input type="checkbox" aria-label="Select ${page.name}" .checked=${live(this.pageIds.has(page.id))}
            @change=${() => (this.pageIds = toggleMember(this.pageIds, page.id))}>
          <bdi class="grow name">${page.name}</bdi>
        </label>
        ${page.writer ? html`<p class="hint">Labelled <bdi>${page.writer}</bdi></p>` : nothing}
        ${page.is_copy ? html`<p class="hint">A copy of another page</p>` : renderRatio(page.ratio)}
        ${this.#renderCompareButton(group, page, `Compare in full: ${page.name}`, "quiet")}
      </li>`;
  }

  #renderGroup(group) {
    const title = getTitle(group);
    const nameGroup = ({ target }) => this.#editGroups("PATCH", group.id, { name: target.value }, "The group’s name is saved.");
    const unsettleGroup = () => this.#editGroups("DELETE", `${group.id}/decisions`, undefined, "Sorting again may now change this group.");
    const showMore = () => (this.#shownCounts.set(group.id, group.members.length + 1), this.loadBatch());
    return html`
      <section class="card group ${group.page_count < 2 ? "single" : ""}" aria-label=${title}>
        <div class="row">
          <input type="checkbox" aria-label="Select ${title} to merge" title="Select to merge" .checked=${live(this.groupIds.has(group.id))}
            @change=${() => (this.groupIds = toggleMember(this.groupIds, group.id))}>
          <input class="group-name" dir="auto" placeholder="Group ${group.number}" aria-label="Name of group ${group.number}" title="Name this group"
            .value=${group.name ?? ""} @change=${nameGroup}>
          <span class="hint grow">${formatCount(group.page_count, "page")}</span>
          ${group.is_decided ? html`
            <span class="badge" title="Sorting again keeps these pages together">Settled by you</span>
            <button class="quiet" aria-label="Unsettle ${title}" @click=${unsettleGroup}>Unsettle</button>` : nothing}
          ${this.pageIds.size ? html`<button class="primary" aria-label="Move here: ${title}" @click=${() => this.#movePages(group)}>Move here</button>` : nothing}
        </div>
        <ul class="members">${repeat(group.members, ({ id }) => id, (page) => this.#renderMember(group, page))}</ul>
        ${group.members.length < group.page_count
          ? html`<button class="quiet" @click=${showMore}>Show more of its ${formatCount(group.page_count, "page")}</button>`
          : nothing}
      </section>`;
  }

  #renderSelectionBar() {
    const { pageIds, groupIds } = this;
    const mergeGroups = () => this.#editGroups("POST", "merge", { ids: [...groupIds] }, `Merged ${groupIds.size} groups.`);
    const counts = [pageIds.size && formatCount(pageIds.size, "page"), groupIds.size && formatCount(groupIds.size, "group")];
    return html`
      <div class="row selection-bar">
        <b class="grow">${counts.filter(Boolean).join(" and ")} selected</b>
        <button ?hidden=${!pageIds.size} @click=${() => this.#movePages(null)}>Move to a new group</button>
        <button ?hidden=${!groupIds.size} ?disabled=${groupIds.size < 2} @click=${mergeGroups}>Merge the groups</button>
        <button class="quiet" @click=${() => this.clearSelection()}>Deselect</button>
      </div>`;
  }

  renderTemplate() {
    const { batch } = this;
    if (!batch?.total) return nothing;
    return html`
      <section class="card result" aria-label="Groups">
        <div class="row">
          <h2 class="grow" tabindex="-1">The pages fall in ${formatCount(batch.total, "group")}.</h2>
          <a class="button" href="${url}/groups.csv" download>Save the table</a>
        </div>
        <p>
          Groups are leads, not findings: among many pages, some strangers write alike. Each ratio is against the page’s nearest
          in its group. Select pages to move them, or groups to merge them; sorting again keeps what you decide.
        </p>
        ${batch.ungrouped ? html`<p class="caution">Added since, and in no group yet: ${formatCount(batch.ungrouped, "page")}. Sort again to place them.</p>` : nothing}
      </section>
      ${repeat(batch.rows, ({ id }) => id, (group) => this.#renderGroup(group))}
      ${renderPager(batch, this.#offset, (offset) => this.loadBatch(offset).then(() => this.scrollIntoView()))}
      ${this.pageIds.size || this.groupIds.size ? this.#renderSelectionBar() : nothing}`;
  }
}

customElements.define("group-list", GroupList);

const groupList = document.querySelector("group-list");

form.onsubmit = (event) => {
  event.preventDefault();
  report.hide();
  jobStatus.start(`${url}/groups`, { threshold: form.threshold.value ? Number(form.threshold.value) : null, population: getPopulation() });
};
jobStatus.addEventListener("jobend", ({ detail: job }) => {
  if (!job.result) return;
  groupList.clearSelection();
  groupList.loadBatch(0);
  report.show(job.result.report, "samehand-group.html");
});
