// Calls to the server. Every failure becomes an Error whose message a user can act on.

const CONNECTION_ERROR_MESSAGE =
  "samehand did not answer. Check that it is still running, and that no file has " +
  "been moved or changed since you added it.";

async function sendRequest(url, body, signal, method = body ? "POST" : "GET") {
  const isJson = body?.constructor === Object;
  const content = isJson ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const response = await fetch(url, { method, signal, ...content }).catch(throwConnectionError);
  if (!response.ok) throw createApiError(await response.json().catch(throwConnectionError));
  return response;
}

/** An Error with the `code` and the `parameters` of the server's diagnostic. */
export function createApiError({ error, code, parameters }) {
  return Object.assign(new Error(error), { code, parameters });
}

function throwConnectionError(error) {
  throw error.name === "AbortError" ? error : new Error(CONNECTION_ERROR_MESSAGE);
}

/** GET, or POST if there is a `body`: FormData, a File, or a plain object to send as JSON. */
export async function fetchJson(url, body, signal) {
  return (await sendRequest(url, body, signal)).json().catch(throwConnectionError);
}

export async function requestJson(method, url, body) {
  return (await sendRequest(url, body, null, method)).json().catch(throwConnectionError);
}
