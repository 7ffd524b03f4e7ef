// Which alerts this screen sounds for.

import { isAnswered, isLoud, openAlerts } from "../core/condition.js";
import { state, update } from "../core/state.js";

const ONLY_KITCHEN = "mirepoix.alarm-kitchen";
/** Transitions that were silenced here alone. A reload, or a turn for the worse, sounds again. */
const silenced = new Set();

export const transitionOf = (alert) => `${alert.id} ${alert.sequence}`;

export const alarmKitchen = {
  /** "" for every kitchen of the token. */
  get: () => localStorage.getItem(ONLY_KITCHEN) ?? "",
  set(kitchen) {
    localStorage.setItem(ONLY_KITCHEN, kitchen);
    update();
  },
};

/** Worst first, but what is silenced last. The kitchen on the screen always counts. */
export function ringing() {
  const only = alarmKitchen.get();
  const loud = openAlerts().filter(
    (alert) =>
      isLoud(alert) &&
      !isAnswered(alert) &&
      (!only || [only, state.kitchen].includes(alert.kitchen)),
  );
  return loud.sort((one, other) => isSilenced(one) - isSilenced(other));
}

export const isSilenced = (alert) => silenced.has(transitionOf(alert));

export function silence(alerts) {
  for (const alert of alerts) silenced.add(transitionOf(alert));
  update();
}
