// The side bar: one entity's columns, functions and joins.

import { find, make, say } from "./dom.js";

/**
 * @typedef {object} Entity
 * @property {string} name
 * @property {string | null} description
 * @property {string | null} time_column
 * @property {string[]} tenant_columns
 * @property {string[]} required_columns
 * @property {{name: string, type: string | null, description: string | null}[]} columns
 * @property {string[]} functions
 * @property {{name: string, entity: string}[]} relationships
 * @property {import("./api.js").Query} example
 *
 * @typedef {{name: string, description: string | null, entities: Entity[]}} Dataset
 * @typedef {{datasets: Dataset[], functions: {aggregate: string[], scalar: string[]}}} Catalog
 * @typedef {{dataset: Dataset, entity: Entity}} Choice
 */

export class Sidebar {
  #select = find("entities", HTMLSelectElement);
  #filter = find("column-filter", HTMLInputElement);
  /** @type {Choice[]} In the order of the options. */
  #choices = [];
  #insert;

  /**
   * @param {(entity: Entity) => void} pick
   * @param {(text: string) => void} insert
   */
  constructor(pick, insert) {
    this.#insert = insert;
    this.#filter.addEventListener("input", () => this.#draw());
    this.#select.addEventListener("change", () => {
      this.#filter.value = "";
      this.#draw();
      if (this.chosen) pick(this.chosen.entity);
    });
  }

  /** @returns {Choice | undefined} */
  get chosen() {
    return this.#choices[this.#select.selectedIndex];
  }

  /** @param {Catalog} catalog */
  load({ datasets }) {
    this.#choices = datasets.flatMap((dataset) => dataset.entities.map((entity) => ({ dataset, entity })));
    const groups = datasets.map(({ name, entities }) =>
      make("optgroup", { label: name }, ...entities.map((entity) => make("option", {}, entity.name))),
    );
    this.#select.replaceChildren(...groups);
    // An entity whose author has described its columns is the best one to meet first.
    const described = this.#choices.map(
      ({ entity: { columns } }) => columns.filter((column) => column.description).length,
    );
    this.#select.selectedIndex = described.indexOf(Math.max(...described));
    this.#draw();
  }

  /**
   * Shows the entity that a query reads, in the given dataset if that has it.
   * @param {string | undefined} name
   * @param {string | undefined} [preferred]
   */
  follow(name, preferred = this.chosen?.dataset.name) {
    const fitting = this.#choices.filter(({ entity }) => entity.name === name);
    const choice = fitting.find(({ dataset }) => dataset.name === preferred) ?? fitting[0];
    if (!choice || choice === this.chosen) return;
    this.#select.selectedIndex = this.#choices.indexOf(choice);
    this.#draw();
  }

  #draw() {
    const { dataset, entity } = this.chosen ?? {};
    say("entity-description", entity?.description ?? dataset?.description ?? "");
    if (!entity) return find("entity-parts").replaceChildren();
    const columns = entity.columns.map((column) => ({ ...column, role: role(entity, column.name) }));
    // Those that every query must name come first.
    columns.sort((a, b) => Number(!a.role) - Number(!b.role));
    const sections = [
      ...this.#section("Columns", columns),
      ...this.#section(
        "Functions",
        entity.functions.map((name) => ({ name })),
      ),
      ...this.#section(
        "Joins",
        entity.relationships.map(({ name, entity }) => ({ name, type: entity })),
      ),
    ];
    find("entity-parts").replaceChildren(...(sections.length ? sections : [make("h3", {}, "Nothing matches")]));
  }

  /**
   * @param {string} title
   * @param {{name: string, type?: string | null, description?: string | null, role?: string}[]} parts
   */
  #section(title, parts) {
    const wanted = this.#filter.value.trim().toLowerCase();
    const shown = parts.filter(({ name, description }) =>
      `${name} ${description ?? ""}`.toLowerCase().includes(wanted),
    );
    const buttons = shown.map(({ name, type, description, role }) =>
      make(
        "button",
        { className: "part", title: `${name} ${type ?? ""}`.trim(), onclick: () => this.#insert(name) },
        make("code", {}, name),
        role && make("span", { className: "badge" }, role),
        make(
          "span",
          { className: "type" },
          type?.replace(/^LowCardinality\((.*)\)$/, "$1").replace(/^(Nested|Enum\d+)\(.*/, "$1"),
        ),
        description && make("span", { className: "about" }, description),
      ),
    );
    return buttons.length ? [make("h3", {}, title), ...buttons] : [];
  }
}

/**
 * @param {Entity} entity
 * @param {string} column
 */
function role(entity, column) {
  if (entity.tenant_columns.includes(column)) return "tenant";
  if (entity.required_columns.includes(column)) return "required";
  return entity.time_column === column ? "time" : undefined;
}
