// The query page: it ties the catalog, the editor, the parameters and the answers together.

import { Refusal, fetchJson, parse, settle, stringify } from "./api.js";
import { Sidebar } from "./catalog.js";
import { empty, find, make, say, tabs } from "./dom.js";
import { Editor } from "./editor.js";
import { Parameters } from "./parameters.js";
import { showExplanation, showInstead, showResult } from "./results.js";
import { completions, sources } from "./snql.js";

/** @import { Query } from "./api.js" */
/** @import { Catalog } from "./catalog.js" */

const CHECK_AFTER_MS = 350;

/** @type {Catalog} */
let catalog = { datasets: [], functions: { aggregate: [], scalar: [] } };
/** Each counts its requests, so that a slow answer does not replace that to a later one. */
let [checks, runs] = [0, 0];
/** @type {ReturnType<typeof setTimeout> | undefined} */
let timer;

const editor = new Editor(find("editor"), {
  run,
  change,
  complete: (text, before) => completions(catalog, text, before),
});
const parameters = new Parameters(change, run);
const sidebar = new Sidebar(
  (entity) => (open(entity.example), run()),
  (text) => editor.insert(text),
);
const showPanel = tabs(
  [
    ["show-result", "result"],
    ["show-explain", "explain"],
  ],
  () => {},
);

find("run").addEventListener("click", run);
find("share").addEventListener("click", share);
addEventListener("hashchange", openLink);
if (/Mac|iP/.test(navigator.platform)) find("shortcut").textContent = "⌘ ↵";

/**
 * Starts over with what a token can see, and keeps only the query.
 * @param {Catalog | undefined} seen
 */
export function loadCatalog(seen) {
  catalog = seen ?? { ...catalog, datasets: [] };
  [checks, runs] = [checks + 1, runs + 1];
  sidebar.load(catalog);
  say("mistake", "");
  showExplanation(undefined);
  showInstead();
  if (!sidebar.chosen) return;
  if (editor.text) return change();
  if (openLink()) return;
  open(sidebar.chosen.entity.example);
  run();
}

/** @returns {Query} */
function request() {
  return { query: editor.text, parameters: parameters.values(sidebar.chosen?.entity) };
}

/** @param {Query} query */
function open(query) {
  parameters.set(query.parameters ?? {});
  editor.text = query.query;
  change();
}

function change() {
  sidebar.follow(sources(editor.text)[0]?.name);
  parameters.follow(editor.text);
  checks += 1;
  clearTimeout(timer);
  timer = setTimeout(check, CHECK_AFTER_MS);
}

/** `explain` finds mistakes as a run would, and costs ClickHouse nothing. */
async function check() {
  const [own, dataset] = [checks, sidebar.chosen?.dataset.name];
  const answer = dataset && editor.text.trim() ? await settle(fetchJson(`${dataset}/explain`, request())) : undefined;
  if (own !== checks) return;
  const refusal = answer instanceof Refusal ? answer : undefined;
  editor.underline(refusal);
  say("mistake", refusal?.message ?? "");
  showExplanation(answer);
}

async function run() {
  if (!sidebar.chosen) return;
  const [own, query] = [++runs, request()];
  history.replaceState(null, "", link());
  showPanel("result");
  find("result").ariaBusy = "true";
  say("summary", "Running…");
  const answer = await settle(fetchJson(`${sidebar.chosen.dataset.name}/snql`, query));
  if (own !== runs) return;
  if (answer instanceof Refusal) showInstead(make("p", { className: "problem", role: "alert" }, answer.message));
  else showResult(query, answer);
}

/** The query is in the fragment, which no server or proxy is sent. */
function link() {
  const { query, parameters } = request();
  const fields = new URLSearchParams({
    dataset: sidebar.chosen?.dataset.name ?? "",
    query,
    parameters: stringify(parameters),
  });
  return new URL(`#${fields}`, location.href).href;
}

/** Any web page can open a link, so it takes a click to run one. */
function openLink() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const query = fields.get("query");
  if (query === null) return false;
  sidebar.follow(sources(query)[0]?.name, fields.get("dataset") ?? undefined);
  runs += 1;
  try {
    open({ query, parameters: parse(fields.get("parameters") ?? "{}") });
    showInstead(empty("Opened from a link", "Press Run to see its result."));
  } catch {
    open({ query });
    showInstead(empty("The link is damaged", "Its query is here, but its parameters could not be read."));
  }
  return true;
}

async function share() {
  history.replaceState(null, "", link());
  const button = find("share");
  try {
    await navigator.clipboard.writeText(link());
    button.textContent = "Copied";
  } catch {
    // Browsers give a page on plain HTTP no clipboard, except on loopback.
    button.textContent = "Copy it from the address bar";
  }
  setTimeout(() => (button.textContent = "Copy link"), 2500);
}
