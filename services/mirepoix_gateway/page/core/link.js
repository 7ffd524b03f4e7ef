// Keeps the alerts and the status up to date, and knows when they are not.

import { alarmKitchen } from "../alarm/ringing.js";
import { call, stream, token } from "./api.js";
import { state, update } from "./state.js";
import { pause } from "./timing.js";

const FIRST_KITCHEN = "home";
/** The server sends a line at least every 5 s. */
const SILENCE_MS = 13_000;
const STATUS_EVERY_MS = 4000;
const STATUS_TIMEOUT_MS = 10_000;
const SURVEY_EVERY_MS = 60_000;
const RETRY_MS = 2000;

let connection = new AbortController();
let lineAt = 0;
let askedAt = 0;
let surveyedAt = 0;
let asked = 0;
let answered = 0;
/** Whether the kitchen shown is only a stand-in, until a real one is heard from. */
let guessing = true;
/** Whether the address names it. */
let named = false;

export function startLink(kitchen) {
  chooseKitchen(kitchen);
  followAlerts();
  setInterval(checkSilence, 1000);
  // A tablet that slept must not show what it knew then.
  document.addEventListener("visibilitychange", checkSilence);
  addEventListener("offline", () => connection.abort());
}

export function chooseKitchen(kitchen) {
  const backToAll = named && !kitchen && state.kitchenCount > 1;
  named = Boolean(kitchen);
  if (!backToAll && (!kitchen || kitchen === state.kitchen)) return;
  guessing = false;
  update({ kitchen, status: null });
  if (state.link === "live") refreshStatus();
}

/** With no secret, it signs out. Nothing of the last token's stays on the screen. */
export function useToken(secret) {
  token.set(secret);
  alarmKitchen.set("");
  state.alerts.clear();
  surveyedAt = askedAt = 0;
  if (!named) {
    guessing = true;
    update({ kitchen: null });
  }
  update({ link: "connecting", status: null, statusTrouble: "", trouble: "" });
  connection.abort("anew");
}

async function followAlerts() {
  for (;;) {
    connection = new AbortController();
    const { signal } = connection;
    lineAt = Date.now();
    let failure = { message: "the server ended the connection" };
    try {
      await readAlerts(signal);
    } catch (error) {
      failure = error;
    }
    if (signal.reason === "anew") continue;
    const refused = ["UNAUTHENTICATED", "PERMISSION_DENIED"].includes(failure.code);
    const trouble = typeof failure.code === "string" ? failure.message : "the server is silent";
    update({ link: refused ? "signed-out" : "lost", trouble, status: null });
    askedAt = 0;
    connection = new AbortController();
    const hurried = new Promise((resolve) => (connection.signal.onabort = resolve));
    await Promise.race([pause(refused ? 5 * RETRY_MS : RETRY_MS), hurried]);
  }
}

/** A stream starts with what is open. Until its mark, what was known stands. */
async function readAlerts(signal) {
  const confirmed = new Set();
  for await (const response of stream("Gateway.Watch", { mark_start: true }, signal)) {
    lineAt = Date.now();
    if (response?.alert) {
      confirmed.add(response.alert.id);
      note(response.alert);
    } else if (response) {
      for (const id of state.alerts.keys()) if (!confirmed.has(id)) state.alerts.delete(id);
      update({ link: "live", trouble: "" });
    }
    update({ heardAt: lineAt });
    // Driven by the stream, as a hidden tab's timers are slowed.
    if (Math.abs(lineAt - askedAt) > STATUS_EVERY_MS) refreshStatus();
  }
}

function note({ detection, ...alert }) {
  if (alert.sequence < state.alerts.get(alert.id)?.sequence) return;
  if (alert.transition === "TRANSITION_CLEARED") state.alerts.delete(alert.id);
  else state.alerts.set(alert.id, alert);
}

function checkSilence() {
  if (Math.abs(Date.now() - lineAt) > SILENCE_MS && state.link !== "signed-out") connection.abort();
}

export async function refreshStatus() {
  askedAt = Date.now();
  const turn = ++asked;
  const signal = AbortSignal.timeout(STATUS_TIMEOUT_MS);
  let outcome;
  try {
    if (guessing || Math.abs(askedAt - surveyedAt) > SURVEY_EVERY_MS) await survey(signal);
    const { kitchen } = state;
    const status = await call("Gateway.GetStatus", { kitchen, page_size: 1 }, signal);
    if (kitchen !== state.kitchen) return;
    outcome = {
      status,
      statusTrouble: "",
      clockErrorMs: Date.now() - Date.parse(status.read_time),
    };
  } catch (error) {
    outcome = { status: null, statusTrouble: error.message };
  }
  if (turn < answered) return;
  answered = turn;
  update(outcome);
}

/** What seldom changes: which kitchens there are, and which models are loaded. */
async function survey(signal) {
  const optional = (method) => call(method, {}, signal).catch(() => null);
  const { summaries, counts } = await call(
    "Gateway.ListKitchenSummaries",
    { page_size: 1 },
    signal,
  );
  const kitchenCount = counts.reduce((sum, each) => sum + each.count, 0);
  const households = guessing && !kitchenCount && (await optional("Policy.ListHouseholds"));
  if (guessing) {
    const only = summaries[0]?.kitchen ?? households?.kitchens[0] ?? FIRST_KITCHEN;
    update({ kitchen: kitchenCount > 1 ? "" : only });
    guessing = !kitchenCount;
  }
  update({ kitchenCount });
  surveyedAt = Date.now();
  // Not waited for: a slow model must not hold up the status.
  optional("Classification.ListHeads").then((heads) => {
    update({
      heads: heads?.models.filter((each) => !each.left_out).map((each) => each.name) ?? null,
    });
  });
}
