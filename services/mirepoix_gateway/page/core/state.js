// What every part of the page knows, and word of each change to it.

export const state = {
  /** Of the stream of alerts: "connecting", "live", "lost" or "signed-out". */
  link: "connecting",
  /** Why it is not live. */
  trouble: "",
  heardAt: 0,
  /** The latest transition of each open incident, in every kitchen of the token. */
  alerts: new Map(),
  /** The one shown: null until it is known, and "" when there are several to choose from. */
  kitchen: null,
  kitchenCount: 0,
  /** The last answer of GetStatus: null until there is one. */
  status: null,
  /** Why the status cannot be had now. */
  statusTrouble: "",
  /** The names of the heads that are loaded, or null if that is not known. */
  heads: null,
  /** Whether any sense has reported lately, or null. Only the view Now keeps this up. */
  lively: null,
  clockErrorMs: 0,
  soundAllowed: false,
  /** "on", "off" or "unsupported". */
  wakeLock: "off",
  alarmHidden: false,
};

const changes = new EventTarget();
let due = false;

export function update(changed = {}) {
  Object.assign(state, changed);
  if (due) return;
  due = true;
  // Not a timer or a frame, which a hidden tab would put off.
  queueMicrotask(() => {
    due = false;
    changes.dispatchEvent(new Event("change"));
  });
}

/** Calls `listener` now, and after each change until `signal` is aborted. */
export function watch(listener, signal) {
  changes.addEventListener("change", () => listener(), { signal });
  listener();
}

/** By the server's clock, in Unix seconds, as a tablet's own may be far out. */
export const serverTime = () => (Date.now() - state.clockErrorMs) / 1000;
