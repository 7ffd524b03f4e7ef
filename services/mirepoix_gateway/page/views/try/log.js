// What the guard would have made of a sensor log. The server replays it apart from every kitchen.

import { base64, call } from "../../core/api.js";
import { el } from "../../core/dom.js";
import { state } from "../../core/state.js";
import { alertName, count, duration, offset, plain, sentence } from "../../core/words.js";
import { chartTile } from "../../parts/chart.js";
import { badge, field, form, load, note, problem } from "../../parts/controls.js";

export async function replayed(file, signal, hints = {}) {
  const log = await base64(file);
  try {
    return shown(await call("Replay.Replay", { log, kitchen: state.kitchen, ...hints }, signal));
  } catch (error) {
    if (error.code !== "INVALID_ARGUMENT") throw error;
    const box = el("div.stack", problem(error));
    const again = (more) =>
      load(box, () => replayed(file, signal, { ...hints, ...more }), "Working…");
    // Where the command would take an option, the page asks.
    if (error.message.includes("--column")) box.append(columnForm(hints.columns, again));
    if (error.message.includes("--dates")) box.append(datesForm(again));
    return box;
  }
}

function columnForm(columns, again) {
  return form(
    "inline",
    (given) => again({ columns: { ...columns, [given.get("old")]: given.get("new") } }),
    field("Read the column", el("input", { name: "old", required: true })),
    field("as", el("input", { name: "new", required: true, value: "pan temperature (°C)" })),
    el("button", "Try again"),
  );
}

function datesForm(again) {
  const order = el(
    "select",
    { name: "dates" },
    el("option", { value: "day-first" }, "1 February"),
    el("option", { value: "month-first" }, "2 January"),
  );
  return form(
    "inline",
    (given) => again({ dates: given.get("dates") }),
    field("01/02 means", order),
    el("button", "Try again"),
  );
}

function shown({
  summary,
  length_s: length,
  alerts,
  alert_count: total,
  faults,
  fault_count: skipped,
  charts,
}) {
  const tile = (chart) =>
    chartTile(chart, {
      start: 0,
      end: length,
      figure: Math.max(...chart.values),
      remark: el("span", "at its highest"),
    });
  const row = (alert) =>
    el(
      "li",
      el(
        "p.chips",
        badge(plain(alert.severity), plain(alert.severity)),
        el("b", `${offset(alert.offset_s)} ${alertName(alert)}`),
      ),
      el("p", alert.reason),
    );
  return [
    el("p.verdict", `${total ? count(total, "alert") : "No alerts"} in ${duration(length)}`),
    el("p.quiet", summary),
    skipped &&
      note("warning", `Skipped, as unreadable: ${skipped}. `, faults.map(sentence).join(" ")),
    el("div.grid.charts", charts.filter((each) => each.values.length).map(tile)),
    el("ol.rows.plain", alerts.map(row)),
    total > alerts.length && el("p.quiet", `The first ${alerts.length} are shown.`),
  ];
}
