// As much of SnQL as the page needs: its words, what a query reads and groups by, and what could come next.
// Only the server decides whether a query is valid.

/** @import { Completion } from "@codemirror/autocomplete" */
/** @import { Catalog, Entity } from "./catalog.js" */

const CLAUSES = [
  "MATCH",
  "SELECT",
  "BY",
  "ARRAY JOIN",
  "WHERE",
  "HAVING",
  "ORDER BY",
  "LIMIT",
  "OFFSET",
  "GRANULARITY",
  "TOTALS",
  "TIMEZONE",
  "FILL",
];
const KEYWORDS = [
  ...CLAUSES,
  "AND",
  "OR",
  "NOT",
  "IN",
  "LIKE",
  "IS",
  "NULL",
  "AS",
  "ASC",
  "DESC",
  "INTERVAL",
  "SAMPLE",
  "STORAGE",
  "TRUE",
  "FALSE",
];
const UNITS = ["SECOND", "MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "QUARTER", "YEAR"];
const WORDS = new Set(KEYWORDS.flatMap((keyword) => keyword.split(" ")));

/** A text in quotes, a key in brackets, a number, a parameter, a name, or any other character. */
const TOKEN = /'(?:[^'\\]|\\.)*'?|`[^`]*`?|\[[\w.:-]*\]|\d+(?:\.\d+)?(?:e[+-]?\d+)?|\$\w+|[A-Za-z_][\w.@/]*|\S/g;

/** @param {string} text */
function tokens(text) {
  return Array.from(text.matchAll(TOKEN), ([token]) => token);
}

/**
 * The token at the start of `text`, which is not blank.
 * @param {string} text
 * @returns {{length: number, kind: "string" | "number" | "keyword" | "typeName" | "atom" | null}}
 */
export function firstToken(text) {
  const token = new RegExp(TOKEN.source).exec(text)?.[0] ?? text;
  const { length } = token;
  if (token[0] === "'") return { length, kind: "string" };
  if (token[0] === "$") return { length, kind: "atom" };
  if (/^\d/.test(token)) return { length, kind: "number" };
  if (WORDS.has(token.toUpperCase())) return { length, kind: "keyword" };
  return { length, kind: /^\w/.test(token) && text[length] === "(" ? "typeName" : null };
}

/**
 * The entities that a query reads, each with its alias if it is a side of a join.
 * @param {string} text
 * @returns {{name: string, alias?: string}[]}
 */
export function sources(text) {
  const found = text.matchAll(/\bMATCH\s*\(\s*(\w+)\b(?!\s*:)|\(\s*(\w+)\s*:\s*(\w+)/gi);
  return [...found].map(([, alone, alias, name]) => ({ name: alone ?? name, alias }));
}

/**
 * How many columns the outermost `BY` has. They are the first of the result.
 * @param {string} text
 */
export function groupCount(text) {
  let [depth, clause, count] = [0, "", 0];
  for (const token of tokens(text)) {
    depth += Number(token === "(" || token === "{") - Number(token === ")" || token === "}");
    const word = token.toUpperCase();
    if (depth > 0) continue;
    if (word === "BY" && clause === "SELECT") [clause, count] = [word, 1];
    else if (word !== "BY" && CLAUSES.some((known) => known.split(" ")[0] === word)) clause = word;
    else if (token === "," && clause === "BY") count += 1;
  }
  return count;
}

/**
 * The names of a query's parameters, each once.
 * @param {string} text
 */
export function parameterNames(text) {
  return [...new Set(tokens(text).flatMap((token) => /^\$(\w+)$/.exec(token)?.[1] ?? []))];
}

/**
 * The zone that a query names, if the browser knows it too, and otherwise UTC.
 * @param {import("./api.js").Query} request
 */
export function timeZone({ query, parameters }) {
  const words = tokens(query);
  const named = words.findLast((_, at) => words[at - 1]?.toUpperCase() === "TIMEZONE") ?? "'UTC'";
  const timeZone = named[0] === "$" ? String(parameters?.[named.slice(1)]) : named.slice(1, -1);
  try {
    new Intl.DateTimeFormat("en", { timeZone });
    return timeZone;
  } catch {
    return "UTC";
  }
}

/**
 * What could follow `before` in the query `text`.
 * @param {Catalog} catalog
 * @param {string} text
 * @param {string} before
 * @returns {Completion[]}
 */
export function completions(catalog, text, before) {
  const last = tokens(`${before} `).at(-1) ?? "";
  if (/^'(?:[^'\\]|\\.)*$/.test(last) || /(?:\$|\bAS\s+|\w\[)$/i.test(before)) return [];
  const entities = new Map(catalog.datasets.flatMap(({ entities }) => entities).map((each) => [each.name, each]));
  if (/(?:\bMATCH\s*\(|\(\s*\w+\s*:)\s*$/i.test(before)) {
    return [...entities.values()].map(({ name, description }) => ({ label: name, info: description ?? undefined }));
  }
  const read = sources(text).flatMap(({ name, alias }) => {
    const entity = entities.get(name);
    return entity ? [{ entity, prefix: alias ? `${alias}.` : "" }] : [];
  });
  if (before.endsWith("-[")) {
    return read
      .flatMap(({ entity }) => entity.relationships)
      .map(({ name, entity }) => ({ label: name, detail: entity }));
  }
  return [
    ...read.flatMap(({ entity, prefix }) => namesOf(entity, prefix)),
    ...[...text.matchAll(/\bAS\s+(\w+)/gi)].map(([, label]) => ({ label, detail: "alias", boost: 99 })),
    ...KEYWORDS.map((label) => ({ label, boost: 10 })),
    ...UNITS.filter(() => /\bINTERVAL\s+\S+\s+$/i.test(before)).map((label) => ({ label, boost: 99 })),
    ...catalog.functions.aggregate.map((label) => ({ label, detail: "aggregate", boost: -50 })),
    ...catalog.functions.scalar.map((label) => ({ label, detail: "function", boost: -99 })),
  ];
}

/**
 * @param {Entity} entity
 * @param {string} prefix
 * @returns {Completion[]}
 */
function namesOf({ columns, functions }, prefix) {
  return [
    ...columns.map(({ name, type, description }) => ({
      label: prefix + name,
      detail: type ?? "",
      info: description ?? undefined,
      boost: 99,
    })),
    ...functions.map((signature) => ({ label: signature.split("(")[0], detail: signature, boost: 50 })),
  ];
}
