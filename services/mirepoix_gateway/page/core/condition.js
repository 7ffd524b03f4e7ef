// Judges how things stand. "All is well" is said only when everything behind it is known.

import { state } from "./state.js";
import { count, kindName, listed, plain, sentence, when } from "./words.js";

const RANKS = { SEVERITY_NOTICE: 1, SEVERITY_WARNING: 2, SEVERITY_CRITICAL: 3 };
/** Without its head, a camera or a microphone tells the guard nothing of that hazard. */
const HEADS = { "fire camera": "fire-seen", "smoke microphone": "fire-heard" };

const CONNECTING = { tone: "waiting", title: "Connecting…", detail: "Nothing is known yet." };

export const isAnswered = (alert) => alert.acknowledged || Boolean(alert.snooze_end_time);
export const isLoud = (alert) => alert.severity !== "SEVERITY_NOTICE";

/** Worst first, with a fire before its signs. */
export function openAlerts(kitchen) {
  const urgency = (alert) =>
    4 * RANKS[alert.severity] - 2 * isAnswered(alert) + (alert.kind === "fire");
  return [...state.alerts.values()]
    .filter((alert) => !kitchen || alert.kitchen === kitchen)
    .sort((one, other) => urgency(other) - urgency(one));
}

export const sensors = () => state.status?.kitchens[0]?.sensors ?? [];

export function protections() {
  const kinds = new Map(sensors().map((each) => [each.name, each.kind]));
  return (state.status?.kitchens[0]?.protections ?? []).map((each) => {
    const lacking = (name) => {
      const head = HEADS[`${each.hazard} ${kinds.get(name)}`];
      return head && state.heads && !state.heads.includes(head);
    };
    if (!each.sensors.some(lacking)) return each;
    const advice = "The model for this is not loaded. `mirepoix models` says why.";
    return { ...each, sensors: each.sensors.filter((name) => !lacking(name)), advice };
  });
}

/** Why nothing on the screen can be relied on, or null if it can. */
export function doubt() {
  const unknown = (title, detail) => ({ tone: "unknown", title, detail });
  if (state.link === "signed-out")
    return unknown("Not signed in", "This screen will not show an alarm.");
  if (state.link === "lost") {
    const since = state.heardAt ? ` Last heard at ${when(state.heardAt)}.` : "";
    return unknown(
      "No connection",
      `This screen cannot see the kitchen. ${sentence(state.trouble)}${since}`,
    );
  }
  if (state.statusTrouble)
    return unknown("Cannot check the kitchen", sentence(state.statusTrouble));
  if (state.link === "connecting" || !state.status) return CONNECTING;
  if (!state.status.guard_alive) {
    return unknown(
      "The guard is not running",
      "It has stopped or fallen behind, so a hazard may raise no alert.",
    );
  }
  return null;
}

export function condition() {
  const unsure = doubt();
  if (unsure) return unsure;
  const [worst, ...others] = openAlerts(state.kitchen);
  if (worst && isLoud(worst)) {
    const more = others.length ? `And ${count(others.length, "more alert")}.` : "";
    const answer = isAnswered(worst)
      ? "Someone has answered, but it is not over."
      : "Nobody has answered yet.";
    return {
      tone: plain(worst.severity),
      title: kindName(worst.kind),
      detail: `${answer} ${more}`,
    };
  }
  const failed = sensors().filter((each) => each.fault);
  if (failed.length) {
    const title =
      failed.length > 1 ? `${failed.length} sensors are not working` : "A sensor is not working";
    const faults = failed.slice(0, 3).map((each) => `“${each.name}” is ${each.fault}`);
    return {
      tone: "warning",
      title,
      detail: `${listed(faults)}. Part of the kitchen is not being watched.`,
    };
  }
  const covered = protections().filter((each) => each.sensors.length).length;
  if (!covered) {
    return {
      tone: "waiting",
      title: "Not protected yet",
      detail: "No sensor is watching this kitchen.",
    };
  }
  const detail = `Watching for ${covered} of ${protections().length} hazards, with ${count(sensors().length, "sensor")}.`;
  if (worst) return { tone: "notice", title: kindName(worst.kind), detail };
  if (state.lively === null) return CONNECTING;
  // The guard gives a sensor that reports only changes a day before it calls that a fault.
  if (!state.lively)
    return {
      tone: "waiting",
      title: "No recent readings",
      detail: "No alert is open, but no sensor has reported lately.",
    };
  return { tone: "well", title: "All is well", detail };
}
