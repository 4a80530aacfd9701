// Templates, components, dialogs and toasts. `html` inserts users' text as text, never as markup.

import { html, nothing, render } from "./lit-html/lit-html.js";

export { html, nothing, render };
export { live } from "./lit-html/directives/live.js";
export { repeat } from "./lit-html/directives/repeat.js";

const TOAST_DURATION_MS = 12_000;

/** A custom element that renders `renderTemplate()` whenever one of its `properties` is set. */
export class Component extends HTMLElement {
  static properties = {};
  #isScheduled = false;

  constructor() {
    super();
    for (const [name, initial] of Object.entries(this.constructor.properties)) {
      let value = Object.hasOwn(this, name) ? this[name] : initial;
      const set = (newValue) => {
        value = newValue;
        this.scheduleRender();
      };
      Object.defineProperty(this, name, { get: () => value, set, configurable: true });
    }
  }

  connectedCallback() {
    this.scheduleRender();
  }

  scheduleRender() {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    queueMicrotask(() => {
      this.#isScheduled = false;
      if (!this.isConnected) return;
      render(this.renderTemplate(), this, { host: this });
      this.handleRendered?.();
    });
  }

  emitEvent(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

export function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatTime(time) {
  const date = new Date(time);
  return Number.isNaN(+date) ? "" : date.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
}

/** Show `template` in a modal dialog, which is removed when it closes. */
export function openDialog(template, className = "prompt") {
  const dialog = Object.assign(document.createElement("dialog"), { className });
  render(template, dialog);
  document.body.append(dialog);
  dialog.addEventListener("close", () => dialog.remove());
  dialog.showModal();
  return dialog;
}

function askUser(title, body, action, actionClass) {
  const dialog = openDialog(html`
    <form @submit=${(event) => (event.preventDefault(), dialog.close("yes"))}>
      <h2>${title}</h2>
      ${body}
      <p class="row end">
        <button type="button" @click=${() => dialog.close()}>Cancel</button>
        <button type="submit" class=${actionClass}>${action}</button>
      </p>
    </form>`);
  dialog.ariaLabel = title;
  dialog.querySelector("input")?.select();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue ? dialog : null)));
}

/** Resolves to the text entered, or to null if the user cancels. */
export async function promptText({ title, label = "Name", value = "", hint = "", action = "Save" }) {
  const body = html`
    <label>${label} <input required maxlength="200" pattern=".*\\S.*" dir="auto" .value=${value}></label>
    <p class="hint">${hint}</p>`;
  return (await askUser(title, body, action, "primary"))?.querySelector("input").value.trim() ?? null;
}

export async function confirmAction({ title, text, action }) {
  return Boolean(await askUser(title, html`<p>${text}</p>`, action, "danger"));
}

/** A brief message, with an Undo button if `undo` is given. */
export function showToast(text, { undo = null, isError = false } = {}) {
  const toast = Object.assign(document.createElement("div"), { className: "toast", role: isError ? "alert" : "status" });
  const handleUndo = reportErrors(() => (toast.remove(), undo()));
  render(html`
    <span>${text}</span>
    ${undo ? html`<button @click=${handleUndo}>Undo</button>` : nothing}
    <button aria-label="Dismiss" @click=${() => toast.remove()}>×</button>`, toast);
  document.getElementById("toasts").replaceChildren(toast);
  if (!isError) setTimeout(() => toast.remove(), TOAST_DURATION_MS);
}

/** Wrap an event handler, so that its failure is shown as a toast. */
export function reportErrors(handler) {
  return async (...values) => {
    try {
      return await handler(...values);
    } catch (error) {
      if (error.name !== "AbortError") showToast(error.message, { isError: true });
    }
  };
}
