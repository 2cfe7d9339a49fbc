// The status page. Each part comes from a route with a scope of its own, so a token sees just the parts that it covers.

import { Refusal, fetchJson, fetchText, settle } from "./api.js";
import { counted, empty, find, make, table } from "./dom.js";

/**
 * @typedef {{name: string, labels: Record<string, string>, value: number}} Sample
 * @typedef {{status: string, down?: Record<string, string>}} Readiness
 * @typedef {{id: string, time: string, storage: string, topic: string, partition: number, offset: number, reason: string}} Letter
 * @typedef {{total: number, latest: Letter[]}} Letters
 * @typedef {object} Subscription
 * @property {string} id
 * @property {{query: string, resolution: number}} request
 * @property {{timestamp: string} | null} last_result
 * @property {string | null} problem
 */

const REFRESH_MS = 5000;
/** Counts the times that the page was opened or left, so that the answers to an earlier visit are dropped. */
let visit = 0;

/** @param {boolean} isShown */
export async function watchStatus(isShown) {
  const own = ++visit;
  find("status-page").replaceChildren();
  for (let shown = ""; isShown && own === visit; await new Promise((wake) => setTimeout(wake, REFRESH_MS))) {
    if (document.hidden || find("token-dialog", HTMLDialogElement).open) continue;
    const answers = await Promise.all([
      settle(fetchJson("ready", undefined, [503])),
      settle(fetchText("metrics").then(lagSamples)),
      settle(fetchJson("dead-letters")),
      settle(fetchJson("subscriptions").then((body) => body.subscriptions)),
    ]);
    // Drawing the same again would lose the reader's selection.
    const state = JSON.stringify(answers);
    if (own === visit && state !== shown) draw(...answers);
    shown = state;
  }
}

/**
 * @param {string} text In Prometheus's format. The labels of these metrics hold nothing that is escaped.
 * @returns {Sample[]}
 */
export function lagSamples(text) {
  return [...text.matchAll(/^nitrox_(lag_\w+)\{(.*)\} (\S+)$/gm)].map(([, name, labels, value]) => ({
    name,
    labels: Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map((pair) => pair.slice(1))),
    value: Number(value),
  }));
}

/**
 * @param {Readiness | Refusal} ready
 * @param {Sample[] | Refusal} samples
 * @param {Letters | Refusal} letters
 * @param {Subscription[] | Refusal} subscriptions
 */
function draw(ready, samples, letters, subscriptions) {
  const lags = samples instanceof Refusal ? [] : samples.filter(({ name }) => name === "lag_messages");
  const health = ready instanceof Refusal ? "No answer" : ready.status === "ready" ? "Ready" : "Not ready";
  const down = Object.entries(ready instanceof Refusal ? {} : (ready.down ?? {}));
  const figures = [
    figure("Server", health, health !== "Ready"),
    figure("Messages behind", lags.length ? lags.reduce((sum, { value }) => sum + value, 0) : undefined),
    figure("Dead letters", letters instanceof Refusal ? undefined : letters.total),
    figure("Subscriptions", subscriptions instanceof Refusal ? undefined : subscriptions.length),
  ];
  find("status-page").replaceChildren(
    make("div", { className: "figures" }, ...figures),
    ...down.map(([what, why]) => make("p", { className: "card problem" }, `${what}: ${why}`)),
    section("Lag", "The partitions that this process reads", samples, (samples) => lagTable(lags, samples)),
    section("Dead letters", "The latest invalid messages", letters, letterTable),
    section("Subscriptions", "Times are in UTC", subscriptions, subscriptionTable),
  );
}

/**
 * @param {string} name
 * @param {string | number | undefined} value
 */
function figure(name, value, isBad = false) {
  const shown = make("strong", { className: isBad ? "bad" : "" }, value?.toLocaleString("en") ?? "–");
  return make("div", { className: "card" }, make("h3", {}, name), shown);
}

/**
 * @template T
 * @param {string} title
 * @param {string} note
 * @param {T | Refusal} answer
 * @param {(answer: T) => Node} content
 */
function section(title, note, answer, content) {
  const head = make(
    "div",
    { className: "card-head" },
    make("h2", {}, title),
    make("span", { className: "muted" }, note),
  );
  const body = answer instanceof Refusal ? empty("Not available", answer.message) : content(answer);
  return make("section", { className: "card", ariaLabel: title }, head, body);
}

/**
 * @param {Sample[]} lags
 * @param {Sample[]} samples
 */
function lagTable(lags, samples) {
  if (!lags.length) return empty("No consumers", "This process reads nothing from Kafka.");
  const ages = new Map(
    samples
      .filter(({ name }) => name === "lag_seconds")
      .map((age) => [JSON.stringify(age.labels), `${age.value.toLocaleString("en")} s`]),
  );
  return table(
    [
      { name: "Storage", cell: ({ labels }) => labels.storage },
      { name: "Topic", cell: ({ labels }) => labels.topic },
      { name: "Partition", isNumber: true, cell: ({ labels }) => labels.partition },
      { name: "Messages behind", isNumber: true, cell: ({ value }) => value.toLocaleString("en") },
      { name: "Oldest unread", isNumber: true, cell: ({ labels }) => ages.get(JSON.stringify(labels)) },
    ],
    lags.toSorted((a, b) => b.value - a.value),
  );
}

/** @param {Letters} letters */
function letterTable({ latest }) {
  if (!latest.length) return empty("None", "No message has been set aside.");
  return table(
    [
      { name: "Time", cell: ({ time }) => time },
      { name: "Storage", cell: ({ storage }) => storage },
      {
        name: "From",
        cell: ({ topic, partition, offset }) => (topic ? `${topic}:${partition}:${offset}` : `a post, line ${offset}`),
      },
      { name: "Reason", cell: ({ reason }) => reason },
      { name: "Id", cell: ({ id }) => make("code", { className: "muted" }, id) },
    ],
    latest,
  );
}

/** @param {Subscription[]} subscriptions */
function subscriptionTable(subscriptions) {
  if (!subscriptions.length) return empty("None", "No query is registered to run on a schedule.");
  /** @param {Subscription} subscription */
  const state = ({ problem }) =>
    make("span", { className: problem ? "badge bad" : "badge" }, problem ? "Held up" : "Running");
  return table(
    [
      { name: "State", cell: state },
      {
        name: "Query",
        cell: ({ id, request, problem }) =>
          make("div", {}, make("code", {}, request.query), make("p", { className: "muted" }, id), problem),
      },
      { name: "Every", isNumber: true, cell: ({ request }) => counted(request.resolution, "second") },
      { name: "Last result", cell: ({ last_result }) => last_result?.timestamp.replace("T", " ") ?? "none yet" },
    ],
    subscriptions.toSorted((a, b) => Number(!a.problem) - Number(!b.problem)),
  );
}
