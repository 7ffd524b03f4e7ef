// An alert takes over the screen and sounds, until the guard confirms an answer.

import { doubt, openAlerts } from "../core/condition.js";
import { el, fill, redraw } from "../core/dom.js";
import { state, update, watch } from "../core/state.js";
import { pause } from "../core/timing.js";
import { alertName, capital, count, kindName, plain, sentence, when } from "../core/words.js";
import { icon } from "../parts/icons.js";
import { SNOOZE_MINUTES, acknowledge, snooze } from "./answers.js";
import { isSilenced, ringing, silence, transitionOf } from "./ringing.js";
import { sound } from "./sound.js";

/** A tap that was on its way to something else must not answer a fire. */
const SETTLE_MS = 600;
const CONFIRM_MS = 4000;

const dialog = document.getElementById("alarm");
const words = el("div.alarm-words", { tabindex: -1, autofocus: true });
const warnings = el("div.alarm-warnings", { role: "alert" });
let known = new Set();
let shown = [];
let unconfirmed = "";
let settling;

export function startTakeover() {
  const buttons = el(
    "div.alarm-buttons",
    el(
      "button.alarm-answer",
      { onclick: () => answer(acknowledge) },
      icon("well"),
      "I’m dealing with it",
    ),
    el("button", { onclick: () => answer(snooze) }, `Snooze ${SNOOZE_MINUTES} min`),
    el("button", { onclick: putAside }, "See the page"),
  );
  fill(dialog, words, warnings, buttons);
  dialog.addEventListener("cancel", putAside);
  // However else it is closed, it opens again.
  dialog.addEventListener("close", () => update());
  watch(show);
}

function show() {
  const alerts = ringing();
  const audible = alerts.find((alert) => !isSilenced(alert));
  sound(audible ? plain(audible.severity) : null);
  const fresh = alerts.some((alert) => !known.has(transitionOf(alert)));
  known = new Set(alerts.map(transitionOf));
  // An operator who has put it aside for the list is not thrown out of it by each new alert.
  const working = !state.kitchen || location.hash.startsWith("#kitchens");
  if (state.alarmHidden && (!alerts.length || (fresh && !working))) update({ alarmHidden: false });
  if (!alerts.length || state.alarmHidden) {
    unconfirmed = "";
    if (dialog.open) dialog.close();
    return;
  }
  const before = new Set(shown.map(transitionOf));
  shown = openAlerts(alerts[0].kitchen).filter((alert) => alerts.includes(alert));
  const elsewhere = new Set(alerts.map((alert) => alert.kitchen)).size - 1;
  dialog.dataset.tone = plain(shown[0].severity);
  redraw(words, [shown, elsewhere, state.status?.simulated], () => described(shown, elsewhere));
  const unsure = doubt()?.tone === "unknown" && doubt().title;
  redraw(warnings, [state.soundAllowed, unsure, unconfirmed], () => [
    !state.soundAllowed && el("p", icon("muted"), "No sound: the browser is waiting for a tap."),
    unsure && el("p", icon("unknown"), `${unsure}. This may have changed since.`),
    unconfirmed &&
      el("p", unconfirmed, el("button", { onclick: silenceHere }, "Silence this screen")),
  ]);
  if (!dialog.open || shown.some((alert) => !before.has(transitionOf(alert)))) settle();
  if (!dialog.open) dialog.showModal();
}

function described([worst, ...others], elsewhere) {
  // A reason states the facts first, and then what to do, which holds no figures.
  const reason = capital(worst.reason.replace(/^Fire: /, "").replaceAll(" °", "\u00a0°"));
  const cut = reason.indexOf(". ", reason.search(/\d\D*$/)) + 1 || reason.length;
  const level = worst.severity === "SEVERITY_CRITICAL" ? "Act now" : "Go and look";
  const facts = [
    state.status?.simulated && "Simulated",
    level,
    worst.kitchen,
    worst.place,
    when(worst.event_time),
  ];
  return [
    el("p.alarm-level", icon(plain(worst.severity)), el("span", facts.filter(Boolean).join(" · "))),
    el("h1", { id: "alarm-title" }, kindName(worst.kind)),
    // All that a tap answers is named before anything that may scroll out of sight.
    others.length && el("p.alarm-level", `Also: ${others.map(alertName).join(" · ")}`),
    el(
      "div",
      { id: "alarm-reason" },
      el("p.alarm-facts", reason.slice(0, cut)),
      el("p.alarm-advice", reason.slice(cut)),
    ),
    worst.late && el("p", "The readings came late, so this may be over."),
    others.length &&
      el(
        "ul",
        others.map((each) => el("li", el("b", `${alertName(each)}: `), each.reason)),
      ),
    elsewhere && el("p.alarm-level", `Also in ${count(elsewhere, "other kitchen")}.`),
  ];
}

function settle() {
  // So that a second or a held Enter answers nothing either.
  if (dialog.open) words.focus();
  words.scrollTop = 0;
  dialog.classList.add("settling");
  clearTimeout(settling);
  settling = setTimeout(() => dialog.classList.remove("settling"), SETTLE_MS);
}

/** One tap answers all that is on the screen, and nothing that is not. */
async function answer(send) {
  if (dialog.classList.contains("settling")) return;
  const alerts = shown;
  const failed = (await Promise.allSettled(alerts.map(send))).find((each) => each.reason);
  if (!failed) await pause(CONFIRM_MS);
  if (!alerts.some((alert) => known.has(transitionOf(alert)))) return;
  unconfirmed = failed
    ? `Not answered. ${sentence(failed.reason.message)}`
    : "The guard has not confirmed this.";
  update();
}

function silenceHere() {
  silence(shown);
  putAside();
}

function putAside() {
  update({ alarmHidden: true });
}
