// The devices that have been heard from: those that guard, and the fields that do not yet.

import { call, pages } from "../../core/api.js";
import { doubt, sensors } from "../../core/condition.js";
import { el, fill, redraw } from "../../core/dom.js";
import { state, watch } from "../../core/state.js";
import { repeat } from "../../core/timing.js";
import { count, spaced } from "../../core/words.js";
import { badge, button, empty, note, problem, toast } from "../../parts/controls.js";
import { unmappedRow } from "./mapping.js";

const MAX_SHOWN = 50;
const MAX_PAGES = 10;

export function devices(box, place, signal) {
  const [privacy, unmapped, guarding, first] = [
    el("div"),
    el("div.stack"),
    el("div.stack"),
    el("div"),
  ];
  const minor = el("div.stack");
  const others = el(
    "details",
    { hidden: true },
    el("summary", "Fields of no use to the guard"),
    minor,
  );
  let heard = null;
  fill(box, privacy, first, unmapped, guarding, others);

  async function refresh() {
    // A form that someone is filling in is left alone.
    if (box.querySelector("form")) return;
    try {
      const fields = await unmappedFields(signal);
      if (box.querySelector("form")) return;
      const [major, rest] = [false, true].map((wanted) =>
        fields.filter((each) => each.minor === wanted),
      );
      redraw(
        unmapped,
        major.map(nameOf),
        () => major.length && [el("h2", "Heard from, but guarding nothing"), rows(major)],
      );
      redraw(minor, rest.map(nameOf), () => rows(rest));
      others.hidden = !rest.length;
      heard = fields.length;
      draw();
    } catch (error) {
      redraw(unmapped, error.message, () => problem(error));
    }
  }

  const rows = (fields) => [
    el(
      "ul.card.rows.plain",
      fields.slice(0, MAX_SHOWN).map((each) => unmappedRow(each, refresh)),
    ),
    fields.length > MAX_SHOWN &&
      el(
        "p.quiet",
        `And ${count(fields.length - MAX_SHOWN, "more field")}, which \`mirepoix status\` lists.`,
      ),
  ];

  function draw() {
    const known = sensors();
    redraw(
      guarding,
      [known, !doubt()],
      () => known.length && [el("h2", "Guarding"), el("ul.card.rows.plain", known.map(sensorRow))],
    );
    const none = heard === 0 && state.status && !known.length;
    redraw(first, none, () => none && noDevices());
  }

  repeat(5000, signal, refresh);
  watch(draw, signal);
  call("Gateway.ListKitchens", { kitchen: state.kitchen }, signal).then(
    ({ kitchens }) =>
      fill(
        privacy,
        kitchens[0]?.emotion &&
          note("notice", "Emotion is on in this kitchen: it listens for distress and mood."),
      ),
    () => {}, // The list below says what is wrong.
  );
}

const nameOf = (each) => [each.kitchen, each.device, each.reading.sensor, each.cause];

/** This kitchen's, and those of devices that are in none. */
async function unmappedFields(signal) {
  const request = { kitchen: state.kitchen, only_fields: true, page_size: 1000 };
  const fields = [];
  let read = 0;
  for await (const page of pages("Gateway.GetStatus", request, signal)) {
    fields.push(...page.unmapped_fields, ...page.minor_fields);
    if (++read === MAX_PAGES) break;
  }
  return fields;
}

function sensorRow({ name, place, kind, fault }) {
  const forget = async () => {
    await call("Gateway.ForgetSensors", { kitchen: state.kitchen, sensors: [name], actor: "page" });
    toast(`“${name}” will be forgotten in a few seconds.`);
  };
  const health = fault
    ? badge("warning", fault)
    : doubt()
      ? badge("unknown", "Not known")
      : badge("well", "Working");
  return el(
    "li.split",
    el("div", el("b", name), el("p.quiet", [spaced(kind), place].filter(Boolean).join(" · "))),
    el("div.row", health, fault && button("I removed it", forget, { "data-key": name })),
  );
}

function noDevices() {
  const settings =
    "home_assistant:\n  address: http://homeassistant.local:8123\n  token: YOUR-TOKEN\nconnector:\n  home_assistant: {kitchen: home}";
  return empty(
    "No device has been heard from",
    el(
      "p",
      "Mirepoix listens to Home Assistant, MQTT, cameras and its own API. For Home Assistant, put this in mirepoix.yaml and restart:",
    ),
    el("code", settings),
    el("p", "Each device then appears here, and you say what its readings measure."),
  );
}
