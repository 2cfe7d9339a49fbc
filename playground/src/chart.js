// Draws time series, one measure at a time, since measures seldom share a scale.

import uPlot from "../vendor/uplot.js";
import { make } from "./dom.js";

/** @import { Series } from "./series.js" */

const HEIGHT = 210;
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const scheme = matchMedia("(prefers-color-scheme: dark)");

export class Chart {
  element;
  #canvas = make("div", {});
  #buttons;
  #series;
  #zone;
  #measure = 0;
  /** @type {uPlot | undefined} */
  #plot;
  #redraw = () => this.#draw();
  #observer = new ResizeObserver(this.#redraw);

  /**
   * @param {Series} series
   * @param {string} zone
   */
  constructor(series, zone) {
    this.#series = series;
    this.#zone = zone;
    this.#buttons = series.measures.map(({ name }, at) =>
      make("button", { onclick: () => ((this.#measure = at), this.#draw()) }, name),
    );
    const drawn = series.measures[0].lines.length;
    const note = drawn < series.groups ? `The largest ${drawn} of ${series.groups} groups · ${zone}` : zone;
    const ruler = make("div", {});
    const head = make("div", { className: "chart-head" }, ...this.#buttons, make("span", { className: "muted" }, note));
    this.element = make("div", { className: "chart" }, head, ruler, this.#canvas);
    // It has no height, so only a change of width draws the chart again.
    this.#observer.observe(ruler);
    scheme.addEventListener("change", this.#redraw);
  }

  destroy() {
    this.#observer.disconnect();
    scheme.removeEventListener("change", this.#redraw);
    this.#plot?.destroy();
  }

  #draw() {
    const width = this.#canvas.clientWidth;
    if (!width) return;
    this.#buttons.forEach((button, at) => (button.ariaPressed = String(at === this.#measure)));
    const { times, measures } = this.#series;
    const { lines } = measures[this.#measure];
    /** @param {string} name */
    const style = (name) => getComputedStyle(this.element).getPropertyValue(name).trim();
    const colours = style("--series").split(/\s+/);
    const axis = { stroke: style("--muted"), font: `11px ${style("--sans")}`, ticks: { show: false } };
    const full = new Intl.DateTimeFormat("sv", { timeZone: this.#zone, dateStyle: "short", timeStyle: "medium" });

    /** @type {uPlot.Options} */
    const options = {
      width,
      height: HEIGHT,
      padding: [12, 20, 0, 0],
      tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), this.#zone),
      cursor: { y: false },
      scales: { y: { range: (_, least, most) => uPlot.rangeNum(Math.min(0, least), Math.max(0, most), 0.1, true) } },
      legend: { markers: { width: 0, fill: (_, at) => colours[at - 1] } },
      axes: [
        {
          ...axis,
          grid: { show: false },
          size: 28,
          space: 80,
          values: (_, ticks, _axis, _space, step) => ticks.map((at) => tick(at, step, this.#zone)),
        },
        {
          ...axis,
          grid: { stroke: style("--line"), width: 1 },
          size: 48,
          values: (_, ticks) => ticks.map(short.format),
        },
      ],
      series: [
        {
          label: "time",
          value: (_, at, _series, index) => full.format(1000 * (index === null ? times[times.length - 1] : at)),
        },
        ...lines.map(({ label, values }, at) => ({
          label,
          stroke: colours[at],
          fill: lines.length === 1 ? `${colours[at]}1f` : undefined,
          width: 1.75,
          points: { show: true, size: 5, fill: colours[at], filter: () => isolated(values) },
          /** @type {uPlot.Series.Value} Away from the chart, the legend shows the latest values. */
          value: (_, value, _series, index) =>
            (index === null ? values.at(-1) : value)?.toLocaleString("en", { maximumSignificantDigits: 7 }) ?? "–",
        })),
      ],
    };
    this.#plot?.destroy();
    this.#plot = new uPlot(options, [times, ...lines.map(({ values }) => values)], this.#canvas);
  }
}

/**
 * The places of the values that have no neighbour, and that a line would therefore not show.
 * @param {(number | null)[]} values
 */
function isolated(values) {
  return [...values.keys()].filter((at) => values[at] !== null && values[at - 1] == null && values[at + 1] == null);
}

/**
 * @param {number} seconds
 * @param {number} step Seconds between ticks.
 * @param {string} timeZone
 */
function tick(seconds, step, timeZone) {
  const date = new Date(seconds * 1000);
  if (step >= 28 * 86_400) return date.toLocaleDateString("en", { timeZone, month: "short", year: "numeric" });
  const clock = date.toLocaleTimeString("en-GB", { timeZone });
  if (step >= 86_400 || clock === "00:00:00")
    return date.toLocaleDateString("en", { timeZone, month: "short", day: "numeric" });
  return step < 60 ? clock : clock.slice(0, 5);
}
