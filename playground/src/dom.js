// Makes elements. A string always becomes a text node, so no value from the server is read as markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flatMap((child) => child || []));
  return element;
}

/**
 * @template {HTMLElement} [Kind=HTMLElement]
 * @param {string} id
 * @param {new () => Kind} [kind]
 * @returns {Kind}
 */
export function find(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof (kind ?? HTMLElement))) throw new Error(`the page has no #${id}`);
  return /** @type {Kind} */ (element);
}

/**
 * Shows `text` in an element that is hidden while it has none.
 * @param {string} id
 * @param {string} text
 */
export function say(id, text) {
  Object.assign(find(id), { textContent: text, hidden: !text });
}

/**
 * @param {string} title
 * @param {string} advice
 */
export function empty(title, advice) {
  return make("p", { className: "empty" }, make("strong", {}, title), advice);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Buttons of which one is pressed at a time, each with the element that it shows.
 * @param {[button: string, panel: string][]} pairs
 * @param {(panel: string) => void} onShow
 * @returns {(panel: string) => void} What shows a panel.
 */
export function tabs(pairs, onShow) {
  /** @param {string} chosen */
  const show = (chosen) => {
    for (const [button, panel] of pairs) {
      find(button).ariaPressed = String(panel === chosen);
      find(panel).hidden = panel !== chosen;
    }
    onShow(chosen);
  };
  pairs.forEach(([button, panel]) => find(button).addEventListener("click", () => show(panel)));
  return show;
}

/** Laying out thousands of rows at once would freeze the page. */
const ROWS_AT_ONCE = 200;

/**
 * @template Row
 * @param {{name: string, note?: string, isNumber?: boolean, cell: (row: Row) => Child}[]} columns
 * @param {Row[]} rows
 * @param {Row} [totals]
 */
export function table(columns, rows, totals) {
  const styles = columns.map(({ isNumber }) => ({ className: isNumber ? "number" : "" }));
  const heads = columns.map(({ name, note }, at) => make("th", styles[at], name, note && make("small", {}, note)));
  /** @param {Row} row */
  const line = (row) =>
    make("tr", {}, ...columns.map(({ cell }, at) => make("td", styles[at], make("div", {}, cell(row)))));
  const body = make("tbody", {});
  const more = make("button", { onclick: extend });
  function extend() {
    body.append(...rows.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE).map(line));
    more.textContent = `Show more (${counted(rows.length - body.rows.length, "row")} left)`;
    more.hidden = body.rows.length === rows.length;
  }
  extend();
  const foot = totals && make("tfoot", { title: "Totals" }, line(totals));
  const whole = make("table", {}, make("thead", {}, make("tr", {}, ...heads)), body, foot);
  return make("div", { className: "table", tabIndex: 0 }, whole, more);
}
