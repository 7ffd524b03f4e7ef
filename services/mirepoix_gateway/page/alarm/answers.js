// People's answers to an alert. Each names the transition that they saw.

import { call } from "../core/api.js";

const TIMEOUT_MS = 8000;
export const SNOOZE_MINUTES = 5;

function answer(method, alert, more) {
  const request = { alert_id: alert.id, sequence: alert.sequence, actor: "page", ...more };
  return call(method, request, AbortSignal.timeout(TIMEOUT_MS));
}

export const acknowledge = (alert) => answer("Gateway.Acknowledge", alert);
export const callFalse = (alert) => answer("Gateway.Acknowledge", alert, { false_alarm: true });
export const snooze = (alert) =>
  answer("Gateway.Snooze", alert, { duration_s: SNOOZE_MINUTES * 60 });
