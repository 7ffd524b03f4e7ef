// The emotion that words, a voice or a face seem to express. It is asked for anew at each visit.

import { base64, call } from "../../core/api.js";
import { el, fill } from "../../core/dom.js";
import { capital } from "../../core/words.js";
import { camera, captureMissing, microphone } from "../../parts/capture.js";
import { bars, button, dropZone, empty, field, form, load, note } from "../../parts/controls.js";

export function feel(box, place, signal) {
  fill(
    box,
    empty(
      "Emotion is off until you ask",
      el(
        "p",
        "It guesses the emotion in words, a voice or a face, and is often wrong. Nothing is kept, and nobody is identified.",
      ),
      el("p", "Try it only on people who agree. Some laws restrict it at work and school."),
      button("Try it this once", () => offer(box, signal)),
    ),
  );
}

function offer(box, signal) {
  const result = el("div.stack", { "aria-live": "polite" });
  const judge = (utterance) =>
    load(
      result,
      async () =>
        shown(
          (await call("Classification.Feel", { utterances: [await utterance()] }, signal))
            .feelings[0],
        ),
      "Working…",
    );
  const take = (file) => judge(async () => ({ media: [{ data: await base64(file) }] }));
  const input = el("input", { name: "text", required: true, autocomplete: "off" });
  fill(
    box,
    form(
      "card.inline",
      (given) => judge(() => ({ text: given.get("text") })),
      field("Some words, in English", input),
      el("button.primary", "Feel"),
    ),
    result,
    dropZone("Drop a photo, a voice or a clip", "or tap to choose", ([file]) => take(file), {
      multiple: false,
    }),
    captureMissing() ??
      el("div.row", camera(take, signal), microphone("Use the microphone", take, signal)),
  );
  input.focus();
}

function shown({ emotion, beliefs, explanation, transcript }) {
  if (!emotion) return note("notice", "There were no words, no speech and no face.");
  return el(
    "section.card",
    el("p.verdict", capital(emotion)),
    transcript && el("p.lead", `“${transcript}”`),
    el("p", explanation),
    bars(beliefs.map((each) => [capital(each.name), each.score])),
  );
}
