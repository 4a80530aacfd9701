// A dialog that shows two cuts at one scale, side by side or overlaid.

import { Component, html, openDialog } from "../ui.js";

const ARROW_STEP_PX = 2;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SCALES = { letters: "Same letter size", pixels: "Same pixel size" };

class ChartPair extends Component {
  static properties = { cuts: [], isOverlaid: false, scale: "letters", zoom: 1, balance: 0, offset: [0, 0] };

  #moveSecond([x, y], dx, dy) {
    this.offset = [x + dx / this.zoom, y + dy / this.zoom];
  }

  #handlePointerDown(start) {
    if (!this.isOverlaid) return;
    const [stage, origin] = [start.currentTarget, this.offset];
    stage.setPointerCapture(start.pointerId);
    stage.onpointermove = (move) => this.#moveSecond(origin, move.clientX - start.clientX, move.clientY - start.clientY);
    stage.onpointerup = stage.onpointercancel = () => (stage.onpointermove = null);
  }

  #handleKey(event) {
    if (!this.isOverlaid || !ARROWS[event.key]) return;
    event.preventDefault();
    this.#moveSecond(this.offset, ...ARROWS[event.key].map((step) => step * ARROW_STEP_PX));
  }

  /** Each cut's width in container units. One factor serves both, and fits the larger. */
  #computeWidths() {
    const sizes = this.cuts.map(({ image, size_px }) =>
      [image.width_px, image.height_px].map((side) => side / (this.scale === "letters" ? size_px : 1)));
    const [maxWidth, maxHeight] = [0, 1].map((axis) => Math.max(...sizes.map((size) => size[axis])));
    return sizes.map(([width]) => `calc(${this.zoom * width} * min(var(--pair-width) / ${maxWidth}, var(--pair-height) / ${maxHeight}))`);
  }

  renderTemplate() {
    const { cuts, isOverlaid } = this;
    const widths = this.#computeWidths();
    const translations = ["0", this.offset.map((value) => `${value * this.zoom}px`).join(" ")];
    const renderMode = (value, label) => html`<button aria-pressed=${isOverlaid === value} @click=${() => (this.isOverlaid = value)}>${label}</button>`;
    const renderSlider = (label, property, min, max, isHidden) => html`
      <label class="row" ?hidden=${isHidden}>${label}
        <input type="range" min=${min} max=${max} step="0.05" .value=${this[property]} @input=${({ target }) => (this[property] = Number(target.value))}>
      </label>`;
    return html`
      <header>
        <h2>Two instances</h2>
        <button class="primary" @click=${() => this.closest("dialog").close()}>Done</button>
      </header>
      <div class="tools">
        <span class="row">${renderMode(false, "Side by side")}${renderMode(true, "Overlaid")}</span>
        <select aria-label="Scale" @change=${({ target }) => (this.scale = target.value)}>
          ${Object.entries(SCALES).map(([value, label]) => html`<option value=${value}>${label}</option>`)}
        </select>
        ${renderSlider("Zoom", "zoom", 0.3, 3, false)}${renderSlider("Fade", "balance", -1, 1, !isOverlaid)}
      </div>
      <div class="pair">
        <div class="stage ${isOverlaid ? "overlaid" : ""}" tabindex="0" role="group" aria-label="The two instances"
          @pointerdown=${this.#handlePointerDown} @keydown=${this.#handleKey}>
          ${cuts.map((cut, index) => html`
            <div class="layer" style=${isOverlaid ? `translate: ${translations[index]}; opacity: ${1 + (index ? 1 : -1) * this.balance}` : ""}>
              <img alt="The instance from ${cut.source}" draggable="false" src=${cut.image.uri} style="width: ${widths[index]}">
            </div>`)}
        </div>
        <ul class="sources ${isOverlaid ? "overlaid" : ""}">
          ${cuts.map((cut) => html`<li><bdi>${cut.side}</bdi>: <bdi>${cut.source}</bdi> at ${cut.left},${cut.top},${cut.right},${cut.bottom}</li>`)}
        </ul>
        <p class="hint">
          ${isOverlaid ? "Drag, or use the arrow keys, to move the second. " : ""}
          ${this.scale === "letters" ? "Each page is scaled by its own letter size." : "Sizes are true only if both were scanned at one resolution."}
        </p>
      </div>`;
  }
}

customElements.define("chart-pair", ChartPair);

export function openPairDialog(...cuts) {
  openDialog(html`<chart-pair .cuts=${cuts}></chart-pair>`, "viewer").ariaLabel = "Two instances";
}
