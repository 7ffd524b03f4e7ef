// For an operator: every kitchen, worst first.

import { alarmKitchen } from "../alarm/ringing.js";
import { pages } from "../core/api.js";
import { doubt, isAnswered } from "../core/condition.js";
import { el, fill, redraw } from "../core/dom.js";
import { link } from "../core/route.js";
import { watch } from "../core/state.js";
import { repeat } from "../core/timing.js";
import { alertName, count, number, when } from "../core/words.js";
import { badge, button, empty, note, problem } from "../parts/controls.js";
import { icon } from "../parts/icons.js";

const PAGE_SIZE = 100;
const CONDITIONS = {
  CONDITION_CRITICAL: ["critical", "Critical"],
  CONDITION_WARNING: ["warning", "Warning"],
  CONDITION_SENSOR_FAILED: ["warning", "Sensor failed"],
  CONDITION_UNPROTECTED: ["waiting", "Not watched"],
  CONDITION_NOTICE: ["notice", "Notice"],
  CONDITION_WELL: ["well", "No alerts"],
};

export function kitchens(box, place, signal) {
  const [totals, list] = [el("div.totals"), el("div.stack")];
  const search = el("input", {
    type: "search",
    "aria-label": "Find a kitchen or group",
    placeholder: "Find a kitchen or group",
    maxlength: 128,
  });
  let [condition, depth, asked, known] = [undefined, 1, 0, null];
  const named = (name) =>
    doubt() && name === "CONDITION_WELL" ? ["unknown", "Not known"] : CONDITIONS[name];

  async function refresh() {
    const turn = ++asked;
    const request = { matching: search.value.trim(), condition, page_size: PAGE_SIZE * depth };
    let answer = { summaries: [] };
    try {
      for await (const page of pages("Gateway.ListKitchenSummaries", request, signal)) {
        answer = { ...page, summaries: [...answer.summaries, ...page.summaries] };
        if (answer.summaries.length >= PAGE_SIZE * depth) break;
      }
    } catch (error) {
      answer = { error, message: error.message };
    }
    if (turn !== asked) return;
    known = answer;
    draw();
  }

  function total({ condition: name, count: many }) {
    const [tone, title] = named(name);
    const choose = () => {
      [condition, depth] = [condition === name ? undefined : name, 1];
      return refresh();
    };
    const attributes = {
      "data-tone": tone,
      "data-key": name,
      "aria-pressed": String(condition === name),
    };
    return button([icon(tone), el("b", number(many)), title], choose, attributes);
  }

  function draw() {
    if (!known) return;
    const { summaries, counts = [], error, next_page_token: more } = known;
    // A filter must keep its button, even when its last kitchen has got better.
    const gone =
      condition && counts.every((each) => each.condition !== condition)
        ? [{ condition, count: 0 }]
        : [];
    redraw(totals, [counts, condition, !doubt()], () => [...counts, ...gone].map(total));
    redraw(list, [known, !doubt()], () => {
      if (error) return problem(error);
      if (!summaries.length) return empty("No kitchen matches");
      const deeper = () => {
        depth++;
        return refresh();
      };
      return [
        el(
          "ul.card.rows",
          summaries.map((each) => row(each, named(each.condition))),
        ),
        more && button("Show more", deeper),
      ];
    });
  }

  const widen = () => {
    alarmKitchen.set("");
    narrowed.remove();
  };
  const narrowed =
    alarmKitchen.get() &&
    note(
      "warning",
      el("p", `This screen sounds only for ${alarmKitchen.get()}.`),
      button("Sound for every kitchen", widen),
    );
  search.oninput = refresh;
  fill(box, el("header.heading", el("h1", "All kitchens")), narrowed, totals, search, list);
  repeat(3000, signal, refresh);
  watch(draw, signal);
}

function row(summary, [tone, title]) {
  const {
    kitchen,
    worst_alert: alert,
    open_alert_count: alerts,
    failed_sensor_count: failed,
  } = summary;
  const facts = [
    alert &&
      `${alertName(alert)} since ${when(alert.open_time)}, ${isAnswered(alert) ? "answered" : "not answered"}`,
    alerts > 1 && count(alerts, "alert"),
    failed
      ? `${failed} of ${count(summary.sensor_count, "sensor")} failed`
      : count(summary.sensor_count, "sensor"),
    `${count(summary.protection_count, "hazard")} watched`,
  ];
  const words = el("div", el("b", kitchen), el("p.quiet", facts.filter(Boolean).join(" · ")));
  return el("li", el("a", { href: link("now", { kitchen }) }, badge(tone, title), words));
}
