// Finds the time series in a result.

import { stringify } from "./api.js";

/** @import { Result } from "./api.js" */

/**
 * @typedef {object} Series
 * @property {number[]} times In Unix seconds, ascending.
 * @property {{name: string, lines: {label: string, values: (number | null)[]}[]}[]} measures
 * @property {number} groups How many there are, of which only the largest have a line.
 */

const MOST_LINES = 8;

/** @param {string} type */
export const isNumeric = (type) => /^(?:LowCardinality\(|Nullable\()*(?:U?Int\d|Float|Decimal)/.test(type);
/** @param {string} type */
const isTime = (type) => /^(?:LowCardinality\(|Nullable\()*Date/.test(type);

/**
 * `undefined` unless each group has at most one row for each time, and there is a number to draw.
 * @param {Pick<Result, "data" | "meta">} result
 * @param {number} grouped How many of the first columns are those of `BY`.
 * @returns {Series | undefined}
 */
export function findSeries({ data, meta }, grouped) {
  const keys = grouped ? meta.slice(0, grouped) : meta.filter(({ type }) => !isNumeric(type));
  const time = keys.find(({ type }) => isTime(type));
  const measures = meta.filter((column) => !keys.includes(column) && isNumeric(column.type));
  if (!time || !measures.length) return undefined;

  /** @type {Map<string, {label: string, rows: Map<number, Result["data"][number]>}>} */
  const groups = new Map();
  for (const row of data) {
    const seconds = Date.parse(String(row[time.name])) / 1000;
    if (Number.isNaN(seconds)) continue;
    const values = keys.filter((key) => key !== time).map(({ name }) => row[name]);
    const label = values.map((value) => (typeof value === "string" && value ? value : stringify(value))).join(" · ");
    const group = groups.get(stringify(values)) ?? { label, rows: new Map() };
    if (group.rows.has(seconds)) return undefined;
    groups.set(stringify(values), group);
    group.rows.set(seconds, row);
  }
  const times = [...new Set([...groups.values()].flatMap(({ rows }) => [...rows.keys()]))].sort((a, b) => a - b);
  if (!times.length) return undefined;

  /** @param {string} name */
  const lines = (name) =>
    [...groups.values()]
      .map((group) => ({
        ...group,
        size: [...group.rows.values()].reduce((sum, row) => sum + Math.abs(finite(row[name]) ?? 0), 0),
      }))
      .sort((a, b) => b.size - a.size)
      .slice(0, MOST_LINES)
      .map(({ label, rows }) => ({ label: label || name, values: times.map((at) => finite(rows.get(at)?.[name])) }));
  return { times, measures: measures.map(({ name }) => ({ name, lines: lines(name) })), groups: groups.size };
}

/** @param {unknown} value */
function finite(value) {
  return value != null && Number.isFinite(Number(value)) ? Number(value) : null;
}
