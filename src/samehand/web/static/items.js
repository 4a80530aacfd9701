// Stored items of any kind: <item-bar> heads an item's page, and <item-list> lists them.

import { fetchJson, requestJson } from "./api.js";
import { Component, confirmAction, formatTime, html, nothing, promptText, repeat, reportErrors, showToast } from "./ui.js";

const notifyLists = () => window.dispatchEvent(new Event("itemschange"));

export function createItem(kind, name = null) {
  return fetchJson("/api/items", { kind, name });
}

export async function importItem(file) {
  const item = await fetchJson(`/api/items/import?${new URLSearchParams({ file_name: file.name })}`, file);
  notifyLists();
  return item;
}

/** Ask for a name. Resolves to the renamed item, or to null if the user cancels. */
async function promptItemName(item, suggestedName = "") {
  const name = await promptText({
    title: `${item.name ? "Rename" : "Save"} this ${item.label}`,
    value: item.name ?? suggestedName,
    hint: item.name ? "" : "It is then stored in your workspace on this computer, and saves itself as it changes.",
  });
  return name && requestJson("PATCH", `/api/items/${item.id}`, { name });
}

async function restoreItem(item) {
  await fetchJson(`/api/items/${item.id}/restore`, {});
  notifyLists();
}

async function deleteItem(item) {
  await requestJson("DELETE", `/api/items/${item.id}`);
  notifyLists();
  showToast(`Deleted “${item.title}”.`, { undo: () => restoreItem(item) });
}

async function eraseItem(item) {
  const text = `“${item.title}” and all the writing in it cannot be restored after this.`;
  if (!(await confirmAction({ title: "Erase for good?", text, action: "Erase for good" }))) return;
  await fetchJson(`/api/items/${item.id}/erase`, {});
  notifyLists();
}

/**
 * The title of `item`, its saving state, and its actions. Emits `itemchange` after a renaming.
 * While `hasContent` is set and the item has no name, leaving the page asks first.
 */
class ItemBar extends Component {
  static properties = { item: null, hasContent: true, status: "", suggestedName: "" };

  connectedCallback() {
    super.connectedCallback();
    window.addEventListener("beforeunload", (event) => {
      if (this.isConnected && this.item && !this.item.name && this.hasContent) event.preventDefault();
    });
  }

  handleRendered() {
    if (this.item) document.title = `${this.item.title} · samehand`;
  }

  async #nameItem() {
    const item = await promptItemName(this.item, this.suggestedName);
    if (!item) return;
    this.item = item;
    this.emitEvent("itemchange", item);
  }

  renderTemplate() {
    const { item } = this;
    if (!item) return nothing;
    const status = this.status || (item.name ? "Saved" : "In memory only");
    return html`
      <div class="row">
        <h1><bdi>${item.title}</bdi></h1>
        <span class="badge ${status === "Saved" ? "" : "warning"}" role="status">${status}</span>
        <span class="grow"></span>
        <span class="row">
          <button class=${item.name ? "" : "primary"} @click=${reportErrors(() => this.#nameItem())}>
            ${item.name ? "Rename" : `Save ${item.label}`}
          </button>
          <a class="button" href="/api/items/${item.id}/export" download>Export</a>
        </span>
      </div>`;
  }
}

/** The items of the attribute `kind`, or of all kinds; with `deleted`, the deleted ones. */
class ItemList extends Component {
  static properties = { items: null };

  connectedCallback() {
    const loadItems = reportErrors(async () => {
      const query = new URLSearchParams({ deleted: this.hasAttribute("deleted") });
      if (this.hasAttribute("kind")) query.set("kind", this.getAttribute("kind"));
      this.items = await fetchJson(`/api/items?${query}`);
    });
    window.addEventListener("itemschange", loadItems);
    loadItems();
  }

  renderTemplate() {
    if (!this.items) return nothing;
    if (!this.items.length) return html`<p class="empty">${this.getAttribute("empty") ?? "None yet."}</p>`;
    return html`<ul class="items">${repeat(this.items, (item) => item.id, (item) => this.#renderItem(item))}</ul>`;
  }

  #renderItem(item) {
    const renderButton = (label, action) =>
      html`<button class="quiet" aria-label="${label} ${item.title}" @click=${reportErrors(() => action(item))}>${label}</button>`;
    const isDeleted = this.hasAttribute("deleted");
    const facts = item.name
      ? [formatTime(1000 * item.modified_at), `${Math.max(item.size_bytes / 1e6, 0.1).toFixed(1)} MB`]
      : ["in memory until the app stops"];
    return html`
      <li class="row">
        <div class="grow">
          <a class="name" href=${isDeleted ? nothing : item.url}><bdi>${item.title}</bdi></a>
          <div class="hint">${[item.label[0].toUpperCase() + item.label.slice(1), ...facts].join(" · ")}</div>
        </div>
        <span class="row">
          ${isDeleted
            ? [renderButton("Restore", restoreItem), renderButton("Erase", eraseItem)]
            : html`
              ${renderButton(item.name ? "Rename" : "Save", () => promptItemName(item).then(notifyLists))}
              <a class="button quiet" href="/api/items/${item.id}/export" aria-label="Export ${item.title}" download>Export</a>
              ${renderButton("Delete", deleteItem)}`}
        </span>
      </li>`;
  }
}

/** A button that imports exported files, and emits `itemimport` with each item. */
class ItemImport extends Component {
  static properties = { isBusy: false };

  async #importFiles(input) {
    const files = [...input.files];
    input.value = "";
    this.isBusy = true;
    try {
      for (const file of files) {
        const item = await importItem(file);
        showToast(`Imported the ${item.label} “${item.title}”.`);
        this.emitEvent("itemimport", item);
      }
    } finally {
      this.isBusy = false;
    }
  }

  renderTemplate() {
    return html`
      <label class="button">
        <input type="file" multiple class="unseen" @change=${reportErrors(({ target }) => this.#importFiles(target))}>
        ${this.isBusy ? "Importing…" : (this.getAttribute("label") ?? "Import a file")}
      </label>`;
  }
}

customElements.define("item-bar", ItemBar);
customElements.define("item-list", ItemList);
customElements.define("item-import", ItemImport);
