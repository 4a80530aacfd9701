// Form controls that edit one field of a record of the case.

import { html, live, nothing } from "../ui.js";

export const FIELD_LABELS = {
  date: "Date written",
  examiner: "Examiner",
  false_accept: "Rate of false accepts",
  is_removed: "Removal",
  is_sentence: "A sentence that backs the signature",
  method: "Method",
  name: "Name",
  notes: "Notes",
  number: "Number",
  opinion: "Examiner’s opinion",
  origin: "How it was obtained",
  pages: "Pages to use",
  population: "Population",
  regions: "Regions",
  reviewer: "Reviewer",
  side_id: "Belongs to",
  text: "What the images say",
  words: "Word cuts",
};

/** The renderers of controls for `record`, which has its drafts applied. */
export function bindFields(store, kind, record) {
  const editField = (field) => ({ target }) => store.edit(kind, record, field, target.value);
  const saveDrafts = () => store.saveDrafts();
  const renderLabelled = (field, { label = FIELD_LABELS[field], hint }, renderControl) => {
    const id = `${record.id}-${field}`;
    return html`
      <div>
        <label for=${id}>${label}</label>
        ${renderControl(id, hint ? `${id}-hint` : nothing)}
        ${hint ? html`<p class="hint" id="${id}-hint">${hint}</p>` : nothing}
      </div>`;
  };
  return {
    renderInput: (field, options = {}) => renderLabelled(field, options, (id, hintId) => html`
      <input id=${id} aria-describedby=${hintId} dir="auto" autocomplete="off" placeholder=${options.placeholder ?? nothing}
        .value=${live(record[field])} @input=${editField(field)} @change=${saveDrafts}>`),
    renderTextarea: (field, options = {}) => renderLabelled(field, options, (id, hintId) => html`
      <textarea id=${id} aria-describedby=${hintId} rows="3" dir="auto"
        .value=${live(record[field])} @input=${editField(field)} @change=${saveDrafts}></textarea>`),
    /** `choices` are [value, label]. */
    renderSelect: (field, choices, options = {}) => renderLabelled(field, options, (id, hintId) => html`
      <select id=${id} aria-describedby=${hintId}
        @change=${(event) => (editField(field)(event), options.onchange?.(event.target.value), saveDrafts())}>
        ${choices.map(([value, label]) => html`<option value=${value} .selected=${live(value === record[field])}>${label}</option>`)}
      </select>`),
  };
}
