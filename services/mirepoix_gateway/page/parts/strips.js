// What stays at the top of every view: an alarm put aside, a lost connection, blocked sound.

import { ringing } from "../alarm/ringing.js";
import { doubt } from "../core/condition.js";
import { el, fill, redraw } from "../core/dom.js";
import { state, update, watch } from "../core/state.js";
import { alertName, count, plain } from "../core/words.js";
import { icon } from "./icons.js";

export function startStrips() {
  const [alarm, trouble, others] = [el("div"), el("div", { role: "alert" }), el("div")];
  fill(document.getElementById("strips"), alarm, trouble, others);
  watch(() => {
    const alerts = ringing();
    const [worst] = alerts;
    const unsure = doubt()?.tone === "unknown" ? doubt() : null;
    const mute = !state.soundAllowed && state.link !== "signed-out";
    document.body.classList.toggle("unsure", Boolean(unsure));
    document.title = [worst ? `⚠ ${alertName(worst)}` : unsure?.title, state.kitchen, "Mirepoix"]
      .filter(Boolean)
      .join(" · ");
    redraw(
      alarm,
      [state.alarmHidden && worst, alerts.length],
      () => state.alarmHidden && worst && putAside(alerts),
    );
    redraw(
      trouble,
      unsure,
      () =>
        unsure &&
        strip("unknown", "unknown", el("span", el("b", `${unsure.title}. `), unsure.detail)),
    );
    redraw(others, [mute, state.status?.simulated], () => [
      // Any tap allows sound; the button gives people something to aim for.
      mute &&
        strip(
          "warning",
          "muted",
          el("span", "The alarm cannot sound until you tap."),
          el("button", "Allow sound"),
        ),
      state.status?.simulated &&
        strip(
          "notice",
          "try",
          el("span", "Simulated: every reading, picture and sound is made up."),
        ),
    ]);
  });
}

function strip(tone, picture, ...content) {
  return el("div.strip", { "data-tone": tone }, icon(picture), content);
}

function putAside([worst, ...others]) {
  const more = others.length ? `, and ${count(others.length, "more alert")}` : "";
  return strip(
    `${plain(worst.severity)}-alarm`,
    plain(worst.severity),
    el("b", `${alertName(worst)} in ${worst.kitchen}${more}`),
    el("button", { onclick: () => update({ alarmHidden: false }) }, "Answer"),
  );
}
