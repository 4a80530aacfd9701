// <page-viewer>: one image with zoom and pan, and boxes that can be drawn, moved and resized.

import { Component, html, nothing, openDialog, render } from "./ui.js";

const ZOOM_STEP = 1.5;
const MAX_ZOOM = 24;
// A shorter drag, in pixels of the screen, counts as a click.
const MIN_DRAG_PX = 6;
const EDGES = ["left", "top", "right", "bottom"];
const HANDLES = [...EDGES, "left top", "right top", "left bottom", "right bottom"];

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * `image` is {src, width, height}, and `boxes` are {left, top, right, bottom} in that size, with
 * an optional `label`, `className` and `isEditable`. Emits `boxdraw` with a box if `drawLabel` is
 * set, and `boxchange` with {index, box}. The owner then updates `boxes`.
 */
class PageViewer extends Component {
  static properties = { image: null, boxes: [], drawLabel: "", zoom: 1, isPanning: false, draft: null };

  get #desk() {
    return this.querySelector(".desk");
  }

  get #sheet() {
    return this.querySelector(".sheet");
  }

  /** Zoom to `zoom` times the fitted size, about a point of the screen. */
  setZoom(zoom, { clientX, clientY } = {}) {
    if (!this.#sheet) return;
    const desk = this.#desk.getBoundingClientRect();
    const [x, y] = [clientX ?? desk.left + desk.width / 2, clientY ?? desk.top + desk.height / 2];
    const before = this.#sheet.getBoundingClientRect();
    this.zoom = clamp(zoom, 1, MAX_ZOOM);
    this.#desk.style.setProperty("--zoom", this.zoom);
    const after = this.#sheet.getBoundingClientRect();
    this.#desk.scrollBy(
      after.left + ((x - before.left) / before.width) * after.width - x,
      after.top + ((y - before.top) / before.height) * after.height - y,
    );
  }

  #handleWheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.setZoom(this.zoom * Math.exp(-clamp(event.deltaY, -30, 30) / 100), event);
  }

  #handleKey(event) {
    const zoom = { "+": this.zoom * ZOOM_STEP, "=": this.zoom * ZOOM_STEP, "-": this.zoom / ZOOM_STEP, 0: 1 }[event.key];
    if (zoom && !event.ctrlKey && !event.metaKey) this.setZoom(zoom);
  }

  #getPagePoint({ clientX, clientY }) {
    const sheet = this.#sheet.getBoundingClientRect();
    return [
      Math.round(((clientX - sheet.left) / sheet.width) * this.image.width),
      Math.round(((clientY - sheet.top) / sheet.height) * this.image.height),
    ];
  }

  /** `box` with its `edges` shifted, sorted and clipped to the image. */
  #shiftEdges(box, edges, dx, dy) {
    const [left, top, right, bottom] = EDGES.map((edge, index) => {
      const [shift, size] = index % 2 ? [dy, this.image.height] : [dx, this.image.width];
      return clamp(box[edge] + shift * edges.includes(edge), 0, size);
    });
    const { min, max } = Math;
    return { left: min(left, right), top: min(top, bottom), right: max(left, right), bottom: max(top, bottom) };
  }

  #handlePointerDown(start) {
    if (start.button > 1 || !start.target.closest(".sheet")) return;
    const desk = this.#desk;
    const index = Number(start.target.closest(".region.editable")?.dataset.index ?? -1);
    const isPan = start.button === 1 || this.isPanning || (index < 0 && !this.drawLabel);
    const [x, y] = this.#getPagePoint(start);
    const origin = this.boxes[index] ?? { left: x, top: y, right: x, bottom: y };
    const edges = index < 0 ? ["right", "bottom"] : (start.target.dataset.edges?.split(" ") ?? EDGES);
    const { scrollLeft, scrollTop } = desk;
    desk.setPointerCapture(start.pointerId);
    desk.onpointermove = (move) => {
      const [dx, dy] = [move.clientX - start.clientX, move.clientY - start.clientY];
      if (isPan) return desk.scrollTo(scrollLeft - dx, scrollTop - dy);
      if (!this.draft && Math.hypot(dx, dy) < MIN_DRAG_PX) return;
      const [endX, endY] = this.#getPagePoint(move);
      this.draft = { index, box: this.#shiftEdges(origin, edges, endX - x, endY - y) };
    };
    desk.onpointerup = desk.onpointercancel = (end) => {
      const { draft } = this;
      desk.onpointermove = desk.onpointerup = desk.onpointercancel = this.draft = null;
      if (!draft || end.type !== "pointerup") return;
      const sidePx = Math.min(draft.box.right - draft.box.left, draft.box.bottom - draft.box.top);
      if ((sidePx * this.#sheet.offsetWidth) / this.image.width < MIN_DRAG_PX) return;
      if (index < 0) this.emitEvent("boxdraw", draft.box);
      else this.emitEvent("boxchange", draft);
    };
  }

  #renderBox(box, index) {
    const { width, height } = this.image;
    const edges = this.draft?.index === index ? this.draft.box : box;
    const [left, right] = [edges.left, edges.right].map((x) => (100 * clamp(x, 0, width)) / width);
    const [top, bottom] = [edges.top, edges.bottom].map((y) => (100 * clamp(y, 0, height)) / height);
    return html`
      <div class="region ${box.className ?? ""} ${box.isEditable ? "editable" : ""}" data-index=${index}
        style="inset: ${top}% ${100 - right}% ${100 - bottom}% ${left}%">
        ${box.label ? html`<bdi>${box.label}</bdi>` : nothing}
        ${box.isEditable ? HANDLES.map((handle) => html`<i data-edges=${handle}></i>`) : nothing}
      </div>`;
  }

  renderTemplate() {
    const { image, isPanning } = this;
    return html`
      <div class="desk ${this.drawLabel && !isPanning ? "drawing" : ""} ${isPanning ? "panning" : ""}"
        tabindex="0" role="group" aria-label="The page: plus and minus zoom, and the arrows pan"
        @wheel=${this.#handleWheel} @keydown=${this.#handleKey} @pointerdown=${this.#handlePointerDown}>
        ${image ? html`
          <div class="sheet" style="--shape: ${image.width / image.height}">
            <img alt="The page" draggable="false" src=${image.src}>
            ${this.boxes.map((box, index) => this.#renderBox(box, index))}
            ${this.draft?.index < 0 ? this.#renderBox(this.draft.box, -1) : nothing}
          </div>` : nothing}
      </div>
      <div class="zoom row">
        ${this.drawLabel ? html`
          <button type="button" aria-pressed=${!isPanning} @click=${() => (this.isPanning = false)}>${this.drawLabel}</button>
          <button type="button" aria-pressed=${isPanning} @click=${() => (this.isPanning = true)}>Pan</button>` : nothing}
        <span class="grow"></span>
        <button type="button" aria-label="Zoom out" @click=${() => this.setZoom(this.zoom / ZOOM_STEP)}>−</button>
        <button type="button" @click=${() => this.setZoom(1)}>Fit</button>
        <button type="button" aria-label="Zoom in" @click=${() => this.setZoom(this.zoom * ZOOM_STEP)}>+</button>
      </div>`;
  }
}

customElements.define("page-viewer", PageViewer);

/** Show one image in a dialog. `image` is as for <page-viewer>, or a promise of that. */
export function openPageDialog(title, image, boxes = []) {
  const dialog = openDialog(nothing, "viewer");
  const renderDialog = (loaded, error) => render(html`
    <header>
      <h2><bdi>${title}</bdi></h2>
      <button class="primary" @click=${() => dialog.close()}>Done</button>
    </header>
    <page-viewer .image=${loaded} .boxes=${boxes}></page-viewer>
    ${error ? html`<aside><p class="problem" role="alert">${error.message}</p></aside>` : nothing}`, dialog);
  dialog.ariaLabel = title;
  renderDialog(null);
  Promise.resolve(image).then(renderDialog, (error) => renderDialog(null, error));
  return dialog;
}
