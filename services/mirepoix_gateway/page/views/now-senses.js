// Live charts, and what is seen and heard.

import { stream } from "../core/api.js";
import { sensors } from "../core/condition.js";
import { el, redraw } from "../core/dom.js";
import { serverTime, state, update, watch } from "../core/state.js";
import { pause, repeat } from "../core/timing.js";
import { ago, count, percent, plain, sensorName, spaced } from "../core/words.js";
import { chartTile } from "../parts/chart.js";
import { badge, note } from "../parts/controls.js";
import { icon } from "../parts/icons.js";

const [LEAST_SHOWN_S, MOST_SHOWN_S] = [300, 1800];
const MAX_CHARTS = 12;
const OLD_S = 120;
const SILENCE_MS = 13_000;
const RETRY_MS = 3000;
/** What the guard acts on comes first. */
const ORDER =
  "PAN_TEMP HOB_POWER SMOKE AIR_TEMP OVEN MONOXIDE GAS _ALARM LEAK OCCUPANCY HUMIDITY".split(" ");

export function liveSenses(signal) {
  const [trouble, seen, tiles] = [el("div"), el("div.grid.senses"), el("div.grid.charts")];
  // The trouble is null until the stream has begun, and empty while it runs.
  const live = { charts: new Map(), impressions: new Map(), trouble: null };
  const draw = () => {
    const charts = [...live.charts.values()].sort((one, other) => rank(one) - rank(other));
    const impressions = [...live.impressions.values()];
    // The demo's clock runs fast, and then stops.
    const newest = Math.max(0, ...charts.map((each) => each.times_s.at(-1)));
    const time = state.status?.simulated ? newest : Math.floor(serverTime() / 5) * 5;
    const heard =
      charts.some((each) => !isOld(each, time)) ||
      impressions.some((each) => ageOf(each, time) <= OLD_S);
    const lively = live.trouble === null ? null : heard && !live.trouble;
    if (lively !== state.lively && !signal.aborted) update({ lively });
    const stalled = state.link === "live" && live.trouble;
    redraw(
      trouble,
      stalled,
      () => stalled && note("warning", `These readings are not live: ${stalled}.`),
    );
    redraw(seen, [impressions, time], () => impressions.map((each) => impressionCard(each, time)));
    redraw(tiles, [charts.map((each) => each.times_s.at(-1)), time, sensors()], () => [
      charts.slice(0, MAX_CHARTS).map((each) => tile(each, Math.max(time, newest))),
      charts.length > MAX_CHARTS &&
        el("p.quiet", `And ${count(charts.length - MAX_CHARTS, "more sensor")}, not shown.`),
    ]);
  };
  follow(state.kitchen, live, draw, signal);
  repeat(5000, signal, draw);
  watch(draw, signal);
  return el("section.stack.live", { "aria-label": "Sensors" }, trouble, tiles, seen);
}

/** Only while it can be seen, as a browser has six connections for all of its tabs. */
async function follow(kitchen, live, draw, signal) {
  let connection, silence;
  signal.addEventListener("abort", () => connection?.abort());
  document.addEventListener("visibilitychange", () => connection?.abort(), { signal });
  while (!signal.aborted) {
    connection = new AbortController();
    try {
      for await (const news of document.hidden
        ? []
        : stream("Gateway.WatchKitchen", { kitchen }, connection.signal)) {
        clearTimeout(silence);
        silence = setTimeout(() => connection.abort(), SILENCE_MS);
        news?.charts.filter(isTelling).forEach((chart) => extend(live.charts, chart));
        news?.impressions.forEach((each) =>
          live.impressions.set(`${each.modality} ${each.source}`, each),
        );
        live.trouble = "";
        draw();
      }
    } catch (error) {
      live.trouble = connection.signal.aborted ? live.trouble : error.message;
      draw();
    }
    clearTimeout(silence);
    await pause(live.trouble ? RETRY_MS : RETRY_MS / 10);
  }
}

/** A voltage or a signal's strength says nothing of the cooking. */
const isTelling = (chart) =>
  !["QUANTITY_OTHER", "QUANTITY_BATTERY", "QUANTITY_BATTERY_LOW"].includes(chart.quantity);

function extend(charts, added) {
  const key = JSON.stringify([added.source, added.sensor, added.place]);
  const had =
    charts.get(key)?.quantity === added.quantity ? charts.get(key) : { times_s: [], values: [] };
  const start = added.times_s.at(-1) - MOST_SHOWN_S;
  // A late reading must not pass for the latest.
  if (added.times_s.at(-1) < had.times_s.at(-1)) return;
  const kept = (_, at) => had.times_s[at] >= start && had.times_s[at] < added.times_s[0];
  const [times_s, values] = ["times_s", "values"].map((part) => [
    ...had[part].filter(kept),
    ...added[part],
  ]);
  charts.set(key, { ...added, times_s, values });
}

function rank({ quantity }) {
  const at = ORDER.findIndex((part) => quantity.includes(part));
  return at < 0 ? ORDER.length : at;
}

/** Past two minutes, and past three of its own last gaps. */
function isOld({ times_s: times }, time) {
  return time - times.at(-1) > Math.max(OLD_S, 3 * (times.at(-1) - (times.at(-2) ?? Infinity)));
}

const ageOf = (impression, time) => time - Date.parse(impression.event_time) / 1000;

function tile(chart, end) {
  const age = end - chart.times_s.at(-1);
  const fault = sensors().find(
    (each) => each.name === sensorName(chart) && each.place === chart.place,
  )?.fault;
  const start = end - Math.min(MOST_SHOWN_S, Math.max(LEAST_SHOWN_S, end - chart.times_s[0]));
  const remark = fault ? badge("warning", fault) : el("span", ago(age));
  const node = chartTile(chart, { start, end, figure: chart.values.at(-1), remark });
  node.classList.toggle("old", Boolean(fault) || isOld(chart, end));
  return node;
}

function impressionCard(impression, time) {
  const { modality, source, labels, recognition, person, hazard } = impression;
  const sight = modality === "MODALITY_VISION";
  const [best] = labels;
  const doubts = {
    RECOGNITION_UNKNOWN_DISH: "A dish it does not know",
    RECOGNITION_NOT_FOOD: "No food",
  };
  const named = best && !doubts[recognition];
  const flames = sight && { HAZARD_FIRE: "critical", HAZARD_CONTROLLED_FLAME: "notice" }[hazard];
  const age = ageOf(impression, time);
  const facts = [
    named && `${percent(best.score)} sure`,
    person >= 0.5 && "someone is there",
    ago(age),
  ];
  return el(
    age > OLD_S ? "article.card.sense.old" : "article.card.sense",
    icon(sight ? "camera" : "microphone"),
    el(
      "div",
      el("p.quiet", `${sight ? "Seen" : "Heard"}${source ? ` by ${source}` : ""}`),
      el(
        "h2",
        named
          ? spaced(best.name)
          : (doubts[recognition] ?? (sight ? "Nothing it can name" : "Quiet")),
        flames && badge(flames, plain(hazard)),
      ),
      el("p.quiet", facts.filter(Boolean).join(" · ")),
    ),
  );
}
