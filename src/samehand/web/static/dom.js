// Builds elements from properties and text nodes, so that users' text never becomes markup.

export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child));
  return element;
}

export function createButton(text, onclick, ariaLabel = null) {
  return createElement("button", { type: "button", onclick, ariaLabel }, text);
}

export function getPart(root, name) {
  return root.querySelector(`[data-part="${name}"]`);
}

export function saveFile(text, name, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  createElement("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
