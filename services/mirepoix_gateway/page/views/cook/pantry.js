// The foods at hand.

import { call } from "../../core/api.js";
import { el, redraw } from "../../core/dom.js";
import { state } from "../../core/state.js";
import { repeat } from "../../core/timing.js";
import { capital, day, listed, namesIn } from "../../core/words.js";
import { button, empty, field, form, note } from "../../parts/controls.js";
import { CHECK_EVERY_MS, getHome, withHome } from "./home.js";

export function pantry(box, place, signal) {
  const shelves = el("div");
  const change = async (request) => {
    const answer = await call("Policy.UpdatePantry", { kitchen: state.kitchen, ...request });
    show(answer.pantry);
    return answer.unknown;
  };
  const add = async (given, node) => {
    const unknown = await change({
      add: namesIn(given.get("foods")).map((name) => ({ name, expiry_date: given.get("expiry") })),
    });
    node.reset();
    return (
      unknown.length &&
      note("warning", `Kept, but not known as food, so no recipe will use it: ${listed(unknown)}.`)
    );
  };
  const row = ({ name, expiry_date: expiry, stock }) => {
    const remarks = { STOCK_PROPOSED: "A camera saw it", STOCK_OUT: "Run out" };
    const expired = new Date(`${expiry}T23:59`) < new Date();
    const remark = remarks[stock] ?? (expiry && `${expired ? "Expired" : "Use by"} ${day(expiry)}`);
    return el(
      "li.split",
      el("div", el("b", capital(name)), el("p.quiet", remark)),
      el(
        "div.row",
        remarks[stock]
          ? button("We have it", () => change({ add: [{ name }] }), {
              "aria-label": `We have ${name}`,
            })
          : button("Run out", () => change({ out: [name] }), {
              "aria-label": `Run out of ${name}`,
            }),
        button("Remove", () => change({ remove: [name] }), { "aria-label": `Remove ${name}` }),
      ),
    );
  };
  const show = ({ items = [] } = {}) =>
    redraw(shelves, items, () =>
      items.length
        ? el("ul.card.rows.plain", items.map(row))
        : empty(
            "The pantry is empty",
            el("p", "Add what you have. Meals that use it, and what expires soon, come first."),
          ),
    );
  const adding = form(
    "card.inline",
    add,
    field(
      "Foods",
      el("input", {
        name: "foods",
        required: true,
        placeholder: "eggs, spinach, rice",
        autocomplete: "off",
      }),
    ),
    field("Use by (optional)", el("input", { name: "expiry", type: "date" })),
    el("button.primary", "Add"),
  );
  withHome(box, signal, async () => [adding, shelves]);
  // Apart from the form, so that a change made elsewhere does not interrupt typing.
  repeat(CHECK_EVERY_MS, signal, () =>
    getHome(signal).then(
      (home) => show(home?.pantry),
      () => {},
    ),
  );
}
