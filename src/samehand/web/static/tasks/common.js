// What the screens for classes, collections, hands and populations share.

import { fetchJson } from "../api.js";
import "../shell.js";
import { html, nothing } from "../ui.js";

export const getById = (id) => document.getElementById(id);

/** A ratio always stands with its words. */
export function renderRatio(ratio) {
  if (!ratio) return nothing;
  return html`<span class="finding"><b class="ratio ${ratio.direction}">${ratio.number}</b> <span>${ratio.words}</span></span>`;
}

export function renderMessages(texts, className) {
  return texts.map((text) => html`<p class=${className}>${text}</p>`);
}

/** Controls for a list that has `total` rows and shows `step` of them from `offset` on. */
export function renderPager({ total, step }, offset, setOffset) {
  if (total <= step) return nothing;
  const lastOffset = Math.floor((total - 1) / step) * step;
  const handleChange = ({ target }) => setOffset(Math.min(Math.max((Math.round(target.valueAsNumber) || 1) - 1, 0) * step, lastOffset));
  return html`
    <div class="row pager">
      <button ?disabled=${!offset} @click=${() => setOffset(offset - step)}>Previous</button>
      <label class="row">
        <input type="number" min="1" aria-label="Position in the list" .value=${`${offset / step + 1}`} @change=${handleChange}>
        of ${(lastOffset / step + 1).toLocaleString("en")}
      </label>
      <button ?disabled=${offset >= lastOffset} @click=${() => setOffset(offset + step)}>Next</button>
    </div>`;
}

/** `set` with `value` added or removed, as a new set. */
export function toggleMember(set, value) {
  return set.symmetricDifference(new Set([value]));
}

/** Make an unsaved case at `url`, and go to it as it starts to compare. */
export async function openCase(url, body) {
  location.assign(`${(await fetchJson(url, body)).url}?compare`);
}

export async function loadExamplePage(name) {
  const response = await fetch(`/api/example-pages/${name}`);
  if (!response.ok) throw new Error((await response.json()).error);
  return new File([await response.blob()], `example-${name}`);
}

/** Move the focus and the view to a result that has just arrived. */
export function revealResult(section) {
  queueMicrotask(() => {
    section.querySelector("h2")?.focus({ preventScroll: true });
    section.scrollIntoView();
  });
}
