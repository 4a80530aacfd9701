// Reloads this page with the token from a pasted start-up address.

const form = document.getElementById("sign-in");
form.onsubmit = (event) => {
  event.preventDefault();
  const url = new URL(location);
  url.searchParams.set("token", form.elements.token.value.match(/[0-9a-f]{48}/)?.[0] ?? "invalid");
  location.replace(url);
};
if (new URLSearchParams(location.search).has("token")) form.querySelector("[role=alert]").hidden = false;
