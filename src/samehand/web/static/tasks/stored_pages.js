// A collection's pages wherever they appear: the thumbnail, and the page whole in the viewer.

import { fetchJson } from "../api.js";
import { openPageDialog } from "../page_viewer.js";
import { html, reportErrors } from "../ui.js";
import { getById } from "./common.js";

export const { collectionId } = getById("collection").dataset;
export const url = `/api/collections/${collectionId}`;
export const getPopulation = () => getById("population").value;

/** Tell every part of the screen that the collection's pages or labels have changed. */
export const notifyChange = () => window.dispatchEvent(new Event("collectionchange"));

export const openPage = reportErrors(async (page) => {
  const { scan, width, height, regions, is_ink_only: isInkOnly } = await fetchJson(`${url}/pages/${page.id}/scan`);
  const title = isInkOnly ? `${page.name} (its scan is not here, so this is the stored ink)` : page.name;
  openPageDialog(title, { src: scan, width, height }, regions);
});

export function renderThumbnail(page) {
  return html`
    <button class="ink" aria-label="Open ${page.name}" @click=${() => openPage(page)}>
      ${page.refusal ? "Open" : html`<img alt="" loading="lazy" fetchpriority="low" src="${url}/pages/${page.id}/ink">`}
    </button>`;
}
