// Waiting and repeating, for as long as a view lasts.

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Runs `work` now, and again `ms` after each run ends, while the page can be seen. */
export async function repeat(ms, signal, work) {
  for (let first = true; !signal.aborted; first = false) {
    if (first || !document.hidden) await work();
    await pause(ms);
  }
}
