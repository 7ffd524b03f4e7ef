// A request in words, typed or spoken.

import { call, unless } from "../../core/api.js";
import { el, fill } from "../../core/dom.js";
import { link } from "../../core/route.js";
import { state } from "../../core/state.js";
import { captureMissing, microphone } from "../../parts/capture.js";
import { button, field, form, load, note } from "../../parts/controls.js";
import { recommended } from "../cook/suggestions.js";
import { encoded } from "./media.js";

const EXAMPLES = [
  "What can I cook in 20 minutes?",
  "Something vegetarian, without mushrooms",
  "What is in the pantry?",
];

export function ask(box, place, signal) {
  const reply = el("div.stack", { "aria-live": "polite" });
  const input = el("input", { name: "text", required: true, autocomplete: "off", maxlength: 1000 });

  async function answer(text, spoken) {
    input.value = text;
    const own = await call("Policy.Ask", { kitchen: state.kitchen, text, spoken }, signal).catch(
      unless("NOT_FOUND"),
    );
    const { recommendation: made } = own ?? (await call("Policy.Ask", { text, spoken }, signal));
    return [
      !own &&
        note(
          "warning",
          "No household is set up, so nobody’s allergies were checked. ",
          el("a", { href: link("cook/household") }, "Add yours"),
        ),
      el("p.card.lead", made.answer),
      made.suggestions.length && recommended(made),
    ];
  }

  async function listen(file) {
    const { transcript } = await encoded("Audio", file, signal);
    return transcript
      ? answer(transcript, true)
      : note("notice", "No words were heard. Try again, a little closer.");
  }

  const type = (text) => load(reply, () => answer(text, false), "Thinking…");
  fill(
    box,
    form(
      "card.inline",
      (given) => type(given.get("text")),
      field("Ask about meals, recipes, allergies or the pantry", input),
      el("button.primary", "Ask"),
      microphone("Speak", (file) => load(reply, () => listen(file), "Writing it down…"), signal),
    ),
    captureMissing(),
    fill(
      reply,
      el(
        "div.row",
        EXAMPLES.map((text) => button(text, () => type(text))),
      ),
    ),
  );
}
