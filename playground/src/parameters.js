// A field for each `$name` in the query.

import { Numeral, parse, stringify } from "./api.js";
import { find, make } from "./dom.js";
import { parameterNames } from "./snql.js";

const HINT = 'A text, a number, or a list such as [1, 2]. Write "1" for a text of digits.';

export class Parameters {
  /** @type {Map<string, string>} What was typed for each, which outlasts a name's absence from the query. */
  #typed = new Map();
  /** @type {string[]} */
  #names = [];
  #change;
  #run;

  /**
   * @param {() => void} change
   * @param {() => void} run
   */
  constructor(change, run) {
    this.#change = change;
    this.#run = run;
  }

  /** @param {Record<string, unknown>} values */
  set(values) {
    const written = (/** @type {unknown} */ value) =>
      typeof value === "string" && read(value) === value ? value : stringify(value);
    this.#typed = new Map(Object.entries(values).map(([name, value]) => [name, written(value)]));
    this.#draw();
  }

  /** @param {import("./catalog.js").Entity} [entity] Digits are text for a parameter named after a column of text. */
  values(entity) {
    const entries = this.#names.map((name) => {
      const typed = this.#typed.get(name) ?? "";
      const value = read(typed);
      const isText = entity?.columns.some((column) => column.name === name && column.type?.includes("String"));
      return [name, isText && (typeof value === "number" || value instanceof Numeral) ? typed : value];
    });
    return Object.fromEntries(entries);
  }

  /** @param {string} query */
  follow(query) {
    const names = parameterNames(query);
    if (names.join() === this.#names.join()) return;
    this.#names = names;
    this.#draw();
  }

  #draw() {
    const fields = this.#names.map((name) => {
      const input = make("input", { value: this.#typed.get(name) ?? "", spellcheck: false, title: HINT });
      input.addEventListener("input", () => (this.#typed.set(name, input.value), this.#change()));
      input.addEventListener("keydown", ({ key }) => key === "Enter" && this.#run());
      return make("label", {}, make("span", {}, `$${name}`), input);
    });
    find("parameters").replaceChildren(...fields);
  }
}

/**
 * JSON if it is that, and otherwise the text itself.
 * @param {string} typed
 * @returns {unknown}
 */
function read(typed) {
  try {
    JSON.parse(typed);
    return parse(typed);
  } catch {
    return typed;
  }
}
