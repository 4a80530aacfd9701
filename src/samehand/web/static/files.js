// Files from a drop or a paste.

let screenshotCount = 0;

/** The files of a drop, with those in its directories. Call it before the handler first awaits. */
export async function collectDroppedFiles(dataTransfer) {
  const items = [...dataTransfer.items].filter((item) => item.kind === "file");
  return (await Promise.all(items.map(collectItemFiles))).flat();
}

/** The name of `file` with the directories in which it was dropped or chosen. */
export function getRelativePath(file) {
  return file.relativePath || file.webkitRelativePath || file.name;
}

function collectItemFiles(item) {
  const entry = item.webkitGetAsEntry();
  return entry?.isDirectory ? collectEntryFiles(entry) : [item.getAsFile()];
}

async function collectEntryFiles(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [Object.assign(file, { relativePath: entry.fullPath.slice(1) })];
  }
  const reader = entry.createReader();
  const children = [];
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) break;
    children.push(...batch.filter((child) => !child.name.startsWith(".")));
  }
  children.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  return (await Promise.all(children.map(collectEntryFiles))).flat();
}

// A file dropped beside its target would otherwise replace the page, and the case with it.
for (const kind of ["dragover", "drop"]) {
  window.addEventListener(kind, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}

/** Browsers name every pasted image image.png, but a report needs distinct names. */
export function renameScreenshot(file) {
  return file.name === "image.png" ? new File([file], `screenshot-${++screenshotCount}.png`) : file;
}
