// The history of alerts, and the reasons for each alert and suggestion.

import { callFalse } from "../alarm/answers.js";
import { call, pages } from "../core/api.js";
import { el, fill, redraw } from "../core/dom.js";
import { link } from "../core/route.js";
import { state, watch } from "../core/state.js";
import { repeat } from "../core/timing.js";
import { alertName, capital, plain, when } from "../core/words.js";
import { badge, button, empty, load, note, problem, tabs } from "../parts/controls.js";
import { explained } from "../parts/explanation.js";
import { whySuggested } from "./cook/reasons.js";

const PAGE_SIZE = 100;
/** How far back an alert's own address looks for it. */
const MAX_PAGES = 20;

export function why(box, place, signal) {
  const all = {
    history: ["Alerts", history],
    suggestions: ["Suggestions", whySuggested],
    alert: [null, incident, "history"],
  };
  tabs("why", "Why", all, box, place, signal);
}

/** Calls `listener` now, and whenever one of the kitchen's incidents moves. */
function onAlerts(listener, signal) {
  let known;
  watch(() => {
    const own = [...state.alerts.values()].filter((alert) => alert.kitchen === state.kitchen);
    const latest = JSON.stringify([state.link, own.map((alert) => [alert.id, alert.sequence])]);
    if (latest !== known) listener();
    known = latest;
  }, signal);
}

/** Each incident's transitions, newest first, until `enough` of them. */
async function incidents(enough, signal) {
  const found = new Map();
  let read = 0;
  for await (const page of pages(
    "Gateway.ListAlerts",
    { kitchen: state.kitchen, page_size: PAGE_SIZE },
    signal,
  )) {
    for (const alert of page.alerts) found.set(alert.id, [...(found.get(alert.id) ?? []), alert]);
    if (enough(found, ++read)) return { found, more: Boolean(page.next_page_token) };
  }
  return { found, more: false };
}

async function falseAlarms(signal) {
  const { false_alarms: labels } = await call(
    "Gateway.ListFalseAlarms",
    { kitchen: state.kitchen },
    signal,
  );
  return new Set(labels.map((each) => each.alert.id));
}

const raising = (transitions) =>
  transitions.filter((each) => /OPENED|ESCALATED/.test(each.transition));
const standing = (alert) => (alert.transition === "TRANSITION_CLEARED" ? "Over" : "Still open");

function history(box, place, signal) {
  let depth = 1;
  const list = async () => {
    const [{ found, more }, labelled] = await Promise.all([
      incidents((_, read) => read >= depth, signal),
      falseAlarms(signal),
    ]);
    if (!found.size) {
      return empty(
        "No alerts so far",
        el("p", "Each alert will be listed here, with its reasons."),
        el("a.button", { href: link("setup/screen") }, "Run a drill"),
      );
    }
    const row = (transitions) => {
      const [latest] = transitions;
      const tone = plain(latest.severity);
      const facts = [
        when(latest.open_time),
        standing(latest),
        (latest.false_alarm || labelled.has(latest.id)) && "False alarm",
      ];
      const words = [
        el("b", alertName(latest)),
        el("p", (raising(transitions)[0] ?? latest).reason),
        el("p.quiet", facts.filter(Boolean).join(" · ")),
      ];
      return el(
        "li",
        el(
          "a",
          { href: link("why/alert", { id: latest.id }) },
          badge(tone, tone),
          el("div", words),
        ),
      );
    };
    const older = () => {
      depth++;
      return load(box, list, null);
    };
    return [
      el("ul.card.rows", [...found.values()].map(row)),
      more && button("Show older alerts", older),
    ];
  };
  onAlerts(() => load(box, list, box.firstChild ? null : undefined), signal);
}

function incident(box, { id }, signal) {
  const [summary, reasons] = [el("section.card"), el("div.stack")];
  fill(box, summary, reasons);
  const describe = async () => {
    const complete = (found, read) => found.get(id)?.at(-1).sequence === 1 || read >= MAX_PAGES;
    const [{ found }, labelled] = await Promise.all([
      incidents(complete, signal),
      falseAlarms(signal),
    ]);
    const transitions = found.get(id);
    if (!transitions) throw new Error("that alert is not in this kitchen’s recent history");
    const [latest] = transitions;
    const label = async () => {
      await callFalse(latest);
      await load(summary, describe, null);
    };
    const step = (each) =>
      el(
        "li",
        el("b", `${when(each.event_time)} ${capital(plain(each.transition))}`),
        each.actor ? ` by ${each.actor}` : `: ${each.reason}`,
      );
    return [
      el("h2", badge(plain(latest.severity), plain(latest.severity)), alertName(latest)),
      el("ol.timeline", [...transitions].reverse().map(step)),
      labelled.has(id)
        ? note(
            "notice",
            "Marked as a false alarm. The label is kept for training, and changes no limit.",
          )
        : el("div.row", button("This was a false alarm", label)),
    ];
  };
  onAlerts(() => load(summary, describe, null), signal);
  repeat(3000, signal, async () => {
    try {
      const { explanations } = await call(
        "Gateway.ListExplanations",
        { kitchen: state.kitchen, alert_id: id, page_size: 3 },
        signal,
      );
      const card = (each) =>
        el("section.card", el("h2", `Why, at ${when(each.event_time)}`), explained(each));
      redraw(
        reasons,
        explanations.map((each) => each.create_time + each.provisional),
        () =>
          explanations.length
            ? explanations.map(card)
            : el("p.quiet", "No explanation has been stored for it yet."),
      );
    } catch (error) {
      redraw(reasons, error.message, () => problem(error));
    }
  });
}
