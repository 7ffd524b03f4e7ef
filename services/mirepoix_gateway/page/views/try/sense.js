// Takes a photo, a clip, a sound or a sensor log, and shows what is made of it.

import { el, fill } from "../../core/dom.js";
import { camera, captureMissing, microphone } from "../../parts/capture.js";
import { dropZone, load } from "../../parts/controls.js";
import { replayed } from "./log.js";
import { heard, seen, seenAndHeard } from "./media.js";

const MAX_RESULTS = 12;
/** Browsers give no type for some of these. */
const PICTURE = /^image\/|\.(heic|heif|avif|jfif)$/i;
const VIDEO = /^video\/|\.(mkv|avi|3gp|m4v)$/i;
const SOUND = /^audio\/|\.(opus|oga|flac|aiff?)$/i;

export function sense(box, place, signal) {
  const results = el("div.stack", { "aria-live": "polite" });
  let queue = Promise.resolve();
  const take = (...files) => {
    for (const file of files) {
      const is = (kind) => kind.test(file.type) || kind.test(file.name);
      const read = is(SOUND) ? heard : is(PICTURE) ? seen : is(VIDEO) ? seenAndHeard : replayed;
      const answer = el("div.stack");
      results.prepend(el("section.card.result", el("h2", file.name), answer));
      // One at a time, so that the alarm's own calls always find a free connection.
      const before = queue;
      queue = load(answer, () => before.then(() => read(file, signal)), "Working…");
    }
    [...results.children]
      .slice(Math.max(MAX_RESULTS, files.length))
      .forEach((each) => each.remove());
    results.firstChild.scrollIntoView({ block: "nearest" });
  };
  fill(
    box,
    dropZone(
      "Drop a photo, clip, sound or sensor log",
      "or tap to choose. Nothing is kept, and no alert is raised.",
      (files) => take(...files),
    ),
    captureMissing() ??
      el("div.row", camera(take, signal), microphone("Use the microphone", take, signal)),
    results,
  );
}
