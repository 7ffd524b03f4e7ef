// The kitchen at a glance.

import { acknowledge } from "../alarm/answers.js";
import { condition, doubt, isAnswered, openAlerts, protections } from "../core/condition.js";
import { el, fill, redraw } from "../core/dom.js";
import { link } from "../core/route.js";
import { state, watch } from "../core/state.js";
import { alertName, kindName, listed, plain, when } from "../core/words.js";
import { badge, button, empty } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { liveSenses } from "./now-senses.js";

export function now(box, place, signal) {
  const [hero, alerts, cover, screen] = [
    el("section.hero", { role: "status" }),
    el("div.stack"),
    el("section.stack"),
    el("p.quiet"),
  ];
  fill(box, hero, alerts, state.kitchen && liveSenses(signal), cover, screen);
  watch(() => {
    const { tone, title, detail } = condition();
    hero.dataset.tone = tone;
    redraw(hero, [title, detail, tone], () => [
      icon(tone),
      el("div", el("p.kitchen", state.kitchen), el("h1", title), el("p", detail)),
    ]);
    const open = openAlerts(state.kitchen);
    redraw(alerts, open, () => open.map(alertCard));
    const known = doubt() ? null : protections();
    redraw(cover, known, () => known && (known.length ? protectedAgainst(known) : firstSteps()));
    redraw(screen, state.wakeLock, () => [
      "Mirepoix is not a certified alarm, and replaces none. ",
      state.wakeLock !== "on" && [
        "This screen may go to sleep: see ",
        el("a", { href: link("setup/screen") }, "Set-up"),
        ".",
      ],
    ]);
  }, signal);
}

function alertCard(alert) {
  const tone = plain(alert.severity);
  const answer = alert.snooze_end_time
    ? `Snoozed until ${when(alert.snooze_end_time)}`
    : alert.acknowledged && "Acknowledged";
  return el(
    "article.card.alert",
    { "data-tone": tone },
    el(
      "div",
      el("h2", badge(tone, tone), alertName(alert)),
      el("p", alert.reason),
      el("p.quiet", [`Since ${when(alert.open_time)}`, answer].filter(Boolean).join(" · ")),
    ),
    el(
      "div.row",
      !isAnswered(alert) &&
        button("Acknowledge", () => acknowledge(alert), { "data-key": alert.id }),
      el("a.button", { href: link("why/alert", { id: alert.id }) }, "Why?"),
    ),
  );
}

function protectedAgainst(all) {
  const item = ({ hazard, sensors, advice }) =>
    el(
      "li",
      { "data-tone": sensors.length ? "well" : "waiting" },
      icon(sensors.length ? "well" : "open"),
      el(
        "div",
        el("b", kindName(hazard)),
        el("p.quiet", sensors.length ? `Watched by ${listed(sensors)}.` : `Not watched. ${advice}`),
      ),
    );
  const ordered = [...all].sort((one, other) => !one.sensors.length - !other.sensors.length);
  return [el("h2", "Protection"), el("ul.card.cover", ordered.map(item))];
}

function firstSteps() {
  const step = (path, name, text) =>
    el("li", el("p", text), el("a.button", { href: link(path) }, name));
  return empty(
    "Three ways to begin",
    el(
      "ol.steps",
      step(
        "setup",
        "Connect a sensor",
        "A pan thermometer warns minutes before oil ignites. A smoke detector or a hob’s plug helps too.",
      ),
      step(
        "cook/household",
        "Add your household",
        "Say who eats here and what they are allergic to, and get meals that suit them.",
      ),
      step(
        "try",
        "Try it",
        "Show it a photo, a sound or a sensor log. No sensor is needed, and nothing raises an alert.",
      ),
    ),
  );
}
