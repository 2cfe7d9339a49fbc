// Requests to the server that the page came from. Paths are relative, so a proxy can put it under a prefix.

/**
 * @typedef {{query: string, parameters?: Record<string, unknown>}} Query
 * @typedef {Record<string, unknown>} Row
 * @typedef {object} Result
 * @property {Row[]} data
 * @property {{name: string, type: string}[]} meta
 * @property {Row} [totals]
 * @property {{duration_ms: number}} timing
 */

const TOKEN = "nitrox-token";

export class Refusal extends Error {
  /**
   * @param {number} status 0 if there was no answer.
   * @param {{message: string, type?: string, line?: number, column?: number}} error
   */
  constructor(status, error) {
    // A message with a place goes on with the line, and carets under the place.
    const lines = error.message.split("\n");
    const hasPlace = error.type === "invalid_query" && error.line !== undefined;
    super(hasPlace ? lines.slice(0, -2).join("\n") : error.message);
    this.status = status;
    const width = lines[lines.length - 1].trim().length;
    /** Counted from 1, in code points. */
    this.place = hasPlace ? { line: error.line ?? 1, column: error.column ?? 1, width } : undefined;
  }
}

/** A number with more digits than JavaScript's can hold. */
export class Numeral {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  toString() {
    return this.text;
  }
}

/**
 * Like `JSON.parse`, but it takes bare `NaN` and `Infinity`, and keeps every digit.
 * @param {string} text
 * @returns {any}
 */
export function parse(text) {
  /** @type {(number | Numeral)[]} */
  const numbers = [];
  const indexed = text.replace(
    /"[^"\\]*(?:\\.[^"\\]*)*"|(NaN|-?Infinity|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)(?![\d.])/g,
    (token, digits) => {
      if (!digits) return token;
      const isExact = digits.length < 16 || String(Number(digits)) === digits;
      return String(numbers.push(isExact ? Number(digits) : new Numeral(digits)) - 1);
    },
  );
  return JSON.parse(indexed, (_, value) => (typeof value === "number" ? numbers[value] : value));
}

/**
 * The inverse of `parse`.
 * @param {unknown} value
 * @returns {string}
 */
export function stringify(value) {
  if (typeof value === "number" || value instanceof Numeral) return String(value);
  if (Array.isArray(value)) return `[${value.map(stringify).join(", ")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{${entries.map(([key, item]) => `${JSON.stringify(key)}: ${stringify(item)}`).join(", ")}}`;
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  /** @param {string} text Empty to forget it. */
  set: (text) => (text ? sessionStorage.setItem(TOKEN, text) : sessionStorage.removeItem(TOKEN)),
};

/** Gets an `unauthorized` event, with the reason as its `detail`, when the token is missing or no longer valid. */
export const events = new EventTarget();

/**
 * @param {string} path
 * @param {Query} [body]
 * @param {number[]} [accepted] Statuses besides 200 that are no refusal.
 * @returns {Promise<string>}
 */
export async function fetchText(path, body, accepted = []) {
  const held = token.get();
  const headers = held ? { Authorization: `Bearer ${held}` } : undefined;
  let status, text;
  try {
    const response = await fetch(path, { headers, ...(body && { method: "POST", body: stringify(body) }) });
    [status, text] = [response.status, await response.text()];
  } catch {
    throw new Refusal(0, { message: "The server does not answer." });
  }
  if (status === 200 || accepted.includes(status)) return text;
  const refusal = new Refusal(status, errorIn(text) ?? { message: `The server answered with status ${status}.` });
  if (status === 401) events.dispatchEvent(new CustomEvent("unauthorized", { detail: held ? refusal.message : "" }));
  throw refusal;
}

/**
 * @param {Parameters<typeof fetchText>} request
 * @returns {Promise<any>}
 */
export async function fetchJson(...request) {
  return parse(await fetchText(...request));
}

/**
 * What `request` gives, or else its refusal.
 * @template T
 * @param {Promise<T>} request
 * @returns {Promise<T | Refusal>}
 */
export function settle(request) {
  return request.catch((error) => (error instanceof Refusal ? error : new Refusal(0, error)));
}

/** @param {string} text What a proxy answers need not be JSON. */
function errorIn(text) {
  try {
    const { error } = parse(text);
    return typeof error.message === "string" ? error : undefined;
  } catch {
    return undefined;
  }
}
