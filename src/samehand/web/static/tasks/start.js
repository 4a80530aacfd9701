// The lists of class checks and of collections: start a new one, or an example.

import { fetchJson } from "../api.js";
import { createItem } from "../items.js";
import { promptText, reportErrors } from "../ui.js";
import { getById } from "./common.js";

const { kind, title } = getById("create").dataset;

getById("create").onclick = reportErrors(async () => {
  const hint = "It is stored in your workspace on this computer, with its scans, and saves itself as it changes.";
  const name = await promptText({ title, hint, action: "Create" });
  if (name) location.assign((await createItem(kind, name)).url);
});

getById("example").onclick = reportErrors(async ({ target }) => {
  const created = await fetchJson(target.dataset.url, {});
  location.assign(created.url);
});
