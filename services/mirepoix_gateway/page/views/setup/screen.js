// Whether this screen would wake someone, and ways to prove it.

import { alarmKitchen } from "../../alarm/ringing.js";
import { testSound } from "../../alarm/sound.js";
import { call, token } from "../../core/api.js";
import { el, fill, redraw } from "../../core/dom.js";
import { useToken } from "../../core/link.js";
import { state, watch } from "../../core/state.js";
import { badge, button } from "../../parts/controls.js";

const AWAKE = {
  on: ["well", "Stays awake", "For as long as this page is in front."],
  off: [
    "warning",
    "May sleep",
    "The browser has not allowed the page to keep the screen on. Tap the page, or turn off battery saving.",
  ],
  unsupported: [
    "warning",
    "May sleep",
    "Only a page on HTTPS, or on the server’s own machine, can keep the screen on. Turn off the device’s auto-lock.",
  ],
};

const row = (title, text, ...controls) =>
  el("li.split", el("div", el("b", title), el("p.quiet", text)), el("div.row", controls));

export function screen(box, place, signal) {
  const list = el("ul.card.rows.plain");
  const { kitchen } = state;
  const drill = () => call("Gateway.StartDrill", { kitchen, actor: "page" });
  fill(
    box,
    list,
    el("p.quiet", "A screen that is locked or asleep may not sound. Send alerts to a phone too."),
  );
  watch(() => {
    const [tone, title, text] = AWAKE[state.wakeLock];
    const only = alarmKitchen.get();
    redraw(list, [state.wakeLock, state.soundAllowed, only, state.kitchenCount > 1], () => [
      row(
        "Sound",
        "Check that it is loud enough from the next room.",
        state.soundAllowed ? badge("well", "Allowed") : badge("warning", "Not allowed yet"),
        button("Test the sound", testSound),
      ),
      row("Screen", text, badge(tone, title)),
      row(
        "Drill",
        "A real critical alert, which reaches every contact and operates nothing.",
        button("Start a drill", drill),
      ),
      (state.kitchenCount > 1 || only) &&
        row(
          "Alarms",
          only
            ? `This screen sounds only for ${only}, and for the kitchen that it shows.`
            : "This screen sounds for every kitchen.",
          button(
            only ? "Sound for every kitchen" : `Sound only for ${kitchen}`,
            () => alarmKitchen.set(only ? "" : kitchen),
            { "data-key": "alarms" },
          ),
        ),
      token.get() &&
        row(
          "Token",
          "This browser keeps it until you sign out.",
          button("Sign out", () => useToken(null)),
        ),
    ]);
  }, signal);
}
