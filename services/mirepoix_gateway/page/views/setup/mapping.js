// Says what an unknown field measures, by choosing from a list.

import { call } from "../../core/api.js";
import { el, fill } from "../../core/dom.js";
import { state } from "../../core/state.js";
import { capital, number, plain, sentence } from "../../core/words.js";
import { button, field, form, note, toast } from "../../parts/controls.js";

const IGNORE = "ignore";
const WHOLE_DEVICE = "device";

export function unmappedRow(unmapped, done) {
  const { device, reading, cause } = unmapped;
  const value =
    reading.state === undefined
      ? `${number(reading.value ?? NaN)} ${reading.unit}`
      : reading.state
        ? "on"
        : "off";
  const editor = el("div");
  const close = () => fill(editor);
  const open = async () => {
    const { choices } = await call("Gateway.ListFieldChoices", { reading });
    const saved = () => {
      close();
      return done();
    };
    fill(editor, mappingForm(unmapped, choices, saved, close))
      .querySelector("select")
      .focus();
  };
  const name = [device, reading.sensor].filter(Boolean).join(" · ");
  return el(
    "li",
    el(
      "div.split",
      el("div", el("b", name), el("p", `It read ${value.trim()}.`), el("p.quiet", sentence(cause))),
      // A reading that names no device cannot be mapped.
      device &&
        button("Say what it is", open, { class: "primary", "aria-label": `Say what ${name} is` }),
    ),
    editor,
  );
}

function mappingForm({ kitchen: placed, device, reading }, choices, saved, close) {
  const option = (value, text) => el("option", { value }, text);
  const quantity = el(
    "select",
    { name: "quantity", required: true },
    option("", "Choose…"),
    choices.map((each) => option(each.quantity, capital(plain(each.quantity)))),
    !placed && option(WHOLE_DEVICE, "Put the whole device in this kitchen"),
    option(IGNORE, "Nothing: ignore it"),
  );
  const unit = el("div");
  quantity.onchange = () => {
    const units = choices.find((each) => each.quantity === quantity.value)?.units ?? [];
    // No default, as a pan's °C read as °F would never alarm.
    const select = el(
      "select",
      { name: "unit", required: true },
      option("", "Choose…"),
      units.map((each) => option(each, each)),
    );
    fill(unit, units.length && field("Its unit", select));
  };
  const submit = async (given) => {
    const chosen = given.get("quantity");
    const meaning = { [IGNORE]: { ignore: true }, [WHOLE_DEVICE]: { field: "" } }[chosen] ?? {
      quantity: chosen,
      unit: given.get("unit"),
    };
    const mapping = { device, field: reading.sensor, place: given.get("place").trim(), ...meaning };
    const answer = await call("Gateway.MapField", {
      kitchen: state.kitchen,
      mapping,
      actor: "page",
    });
    const copied =
      " This kitchen’s part of the settings file was copied, and edits there no longer count.";
    toast(
      `Saved. It counts from the device’s next reading.${answer.replaces_settings_file ? copied : ""}`,
    );
    await saved();
  };
  return form(
    "stack.mapping",
    submit,
    !placed && note("notice", `This puts it in the kitchen “${state.kitchen}”.`),
    field("It measures", quantity),
    unit,
    field(
      "Where (optional)",
      el("input", { name: "place", placeholder: "such as left hob", maxlength: 128 }),
    ),
    el("div.row", el("button.primary", "Save"), button("Cancel", close)),
  );
}
