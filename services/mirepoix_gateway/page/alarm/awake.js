// Keeps the screen on and the tab running. Browsers allow both only in a secure context.

import { state, update } from "../core/state.js";

export function keepAwake() {
  // Chromium does not freeze a hidden tab that holds a lock.
  navigator.locks?.request("mirepoix.watching", { mode: "shared" }, () => new Promise(() => {}));
  if (!navigator.wakeLock) return update({ wakeLock: "unsupported" });
  // The browser takes it back whenever the page is hidden, and some give it only after a tap.
  for (const name of ["visibilitychange", "click"]) document.addEventListener(name, holdScreen);
  holdScreen();
}

async function holdScreen() {
  if (document.hidden || state.wakeLock === "on") return;
  const lock = await navigator.wakeLock.request("screen").catch(() => null);
  lock?.addEventListener("release", () => update({ wakeLock: "off" }));
  update({ wakeLock: lock ? "on" : "off" });
}
