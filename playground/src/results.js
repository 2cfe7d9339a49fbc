// Shows what the server answers: a result, or the stages of its explanation.

import { Refusal, stringify } from "./api.js";
import { Chart } from "./chart.js";
import { counted, empty, find, make, say, table } from "./dom.js";
import { findSeries, isNumeric } from "./series.js";
import { groupCount, timeZone } from "./snql.js";

/** @import { Query, Result, Row } from "./api.js" */
/** @typedef {{steps: ({rule: string, query: string} | {note: string})[], sql: string}} Explanation */

/** @type {Chart | undefined} */
let chart;

/**
 * Replaces the result.
 * @param {Node[]} content
 */
export function showInstead(...content) {
  chart?.destroy();
  chart = undefined;
  say("summary", "");
  find("result").ariaBusy = "false";
  find("result").replaceChildren(...content);
}

/**
 * @param {Query} request
 * @param {Result} result
 */
export function showResult(request, result) {
  const { data, meta, totals, timing } = result;
  const columns = meta.map(({ name, type }) => ({
    name,
    note: type,
    isNumber: isNumeric(type),
    cell: (/** @type {Row} */ row) => cell(row[name]),
  }));
  showInstead(data.length ? table(columns, data, totals) : empty("No rows", "Check the tenant and the time range."));
  say("summary", `${counted(data.length, "row")} in ${timing.duration_ms} ms`);
  const series = findSeries(result, groupCount(request.query));
  if (!series) return;
  chart = new Chart(series, timeZone(request));
  find("result").prepend(chart.element);
}

/** @param {unknown} value */
function cell(value) {
  if (value == null) return make("span", { className: "muted" }, "null");
  return typeof value === "string" ? value : stringify(value);
}

/** @param {Explanation | Refusal | undefined} explanation */
export function showExplanation(explanation) {
  if (!explanation || explanation instanceof Refusal) {
    return find("explain").replaceChildren(empty("Nothing to explain", "The stages appear once the query is valid."));
  }
  const steps = [...explanation.steps, { rule: "SQL", query: explanation.sql }].map((step) => {
    const [name, text] =
      "note" in step ? ["", make("p", { className: "muted" }, step.note)] : [step.rule, make("pre", {}, step.query)];
    return make("div", { className: "step" }, make("h3", {}, name), text);
  });
  find("explain").replaceChildren(...steps);
}
