// Starts the page, and asks for a token when the server wants one.

import { Refusal, events, fetchJson, fetchText, settle, token } from "./api.js";
import { find, make, say, tabs } from "./dom.js";
import { loadCatalog } from "./query.js";
import { watchStatus } from "./status.js";

const dialog = find("token-dialog", HTMLDialogElement);
const input = find("token", HTMLInputElement);

tabs(
  [
    ["show-query", "query-page"],
    ["show-status", "status-page"],
  ],
  (page) => watchStatus(page === "status-page"),
);

events.addEventListener("unauthorized", (event) => askForToken(/** @type {CustomEvent<string>} */ (event).detail));
find("show-token").addEventListener("click", () => askForToken(""));
find("forget-token").addEventListener("click", () => useToken(""));
find("token-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const pasted = input.value.trim().replace(/^Bearer\s+/i, "");
  if (/^[\w.=-]+$/.test(pasted)) useToken(pasted);
  else say("token-problem", "That is not a token.");
});

// A plain link could not send the token.
find("get-openapi").addEventListener("click", async () => {
  const text = await settle(fetchText("openapi.json"));
  if (text instanceof Refusal) return say("page-problem", text.message);
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  make("a", { href, download: "openapi.json" }).click();
  URL.revokeObjectURL(href);
});

/** @param {string} problem */
function askForToken(problem) {
  say("token-problem", problem);
  find("show-token").hidden = false;
  find("forget-token").hidden = !token.get();
  if (!dialog.open) dialog.showModal();
}

/** @param {string} text */
function useToken(text) {
  token.set(text);
  input.value = "";
  dialog.close();
  loadCatalog(undefined);
  watchStatus(!find("status-page").hidden);
  start();
}

async function start() {
  if (token.get()) find("show-token").hidden = false;
  const catalog = await settle(fetchJson("datasets"));
  if (catalog instanceof Refusal) return say("page-problem", catalog.status === 401 ? "" : catalog.message);
  say("page-problem", catalog.datasets.length ? "" : "The token covers nothing that can be queried.");
  loadCatalog(catalog);
}

start();
