// One sensor's readings, as a big figure over a line.

import { el, svg } from "../core/dom.js";
import { capital, duration, number, plain, sensorName } from "../core/words.js";

const [WIDTH, HEIGHT] = [300, 80];
/** The least that a chart spans, so that a calm sensor's noise looks calm. */
const LEAST_SPANS = {
  "°C": 20,
  "°F": 36,
  W: 200,
  "1/m": 0.05,
  "%": 20,
  ppm: 30,
  "%LEL": 5,
  "on/off": 1,
};
/** A longer gap is drawn as one, unless the sensor is always that slow. */
const GAP_S = 120;

const reading = (value, unit) => (unit === "on/off" ? (value ? "On" : "Off") : number(value));

function chartName(chart) {
  const known = !/UNSPECIFIED|OTHER/.test(chart.quantity);
  return capital(known ? plain(chart.quantity) : chart.sensor);
}

/** `figure` is the value to show large, and `remark` stands beside the sensor's name. */
export function chartTile(chart, { start, end, figure, remark }) {
  const { values, unit } = chart;
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const range = unit === "on/off" || low === high ? "" : `${number(low)} to ${number(high)}`;
  return el(
    "figure.card.chart",
    el("figcaption", chartName(chart)),
    el(
      "p.figure",
      reading(figure, unit),
      unit !== "on/off" && el("small", ` ${unit.replace(/^1\//, "/")}`),
    ),
    line(chart, start, end, low, Math.max(high - low, LEAST_SPANS[unit] ?? 1)),
    el("p.scale", el("span", duration(end - start)), el("span", range)),
    el(
      "p.scale",
      el("span.source", [chart.place, sensorName(chart)].filter(Boolean).join(" · ")),
      remark,
    ),
  );
}

function line({ times_s: times, values, unit }, start, end, low, span) {
  const x = (at) => (((times[at] - start) / (end - start || 1)) * WIDTH).toFixed(1);
  const y = (at) => (HEIGHT - 6 - ((values[at] - low) / span) * (HEIGHT - 12)).toFixed(1);
  const longest =
    unit === "on/off" ? Infinity : Math.max(GAP_S, (4 * (times.at(-1) - times[0])) / times.length);
  let [stroke, area] = ["", ""];
  times.forEach((time, at) => {
    const first = !at || time - times[at - 1] > longest;
    const last = at === times.length - 1 || times[at + 1] - time > longest;
    const step = unit === "on/off" ? `H${x(at)}V${y(at)}` : `L${x(at)} ${y(at)}`;
    stroke += first ? `M${x(at)} ${y(at)}h0` : step;
    area += (first ? `M${x(at)} ${HEIGHT}V${y(at)}` : step) + (last ? `V${HEIGHT}z` : "");
  });
  const latest = { class: "line latest", d: `M${x(times.length - 1)} ${y(times.length - 1)}h0` };
  const frame = {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    preserveAspectRatio: "none",
    "aria-hidden": true,
  };
  return svg(
    "svg",
    frame,
    svg("path", { class: "area", d: area }),
    svg("path", { class: "line", d: stroke }),
    svg("path", latest),
  );
}
