// Who eats here. Dropping a restriction takes a second, separate yes.

import { call } from "../../core/api.js";
import { el } from "../../core/dom.js";
import { link } from "../../core/route.js";
import { serverTime, state } from "../../core/state.js";
import { listed, namesIn, sentence } from "../../core/words.js";
import { button, field, form, load, note } from "../../parts/controls.js";
import { getHome } from "./home.js";
import { needsEditor } from "./needs.js";

const WOULD_DROP = /^(this would drop .*)\. If that is meant/s;

export function household(box, place, signal) {
  const show = (saved, changes) => {
    const after = async ({ household: stored, plan_changes: replaced }) => {
      await load(box, async () => show(stored, replaced), null);
      scrollTo(0, 0);
    };
    return [
      changes &&
        note(
          "well",
          "Saved. ",
          changes.map(sentence).join(" "),
          " ",
          el("a", { href: link("cook/today") }, "See what to cook"),
        ),
      editor(saved, after, () => household(box, place, signal)),
    ];
  };
  load(box, async () =>
    show(
      (await getHome(signal))?.household ?? {
        kitchen: state.kitchen,
        members: [{}],
        lessons: [],
        eaters: [],
      },
    ),
  );
}

/** A list whose items people add and remove. `edit` gives an item's nodes, and a way to read it. */
function growing(items, edit, name) {
  const [list, readers] = [el("div.stack"), new Map()];
  const add = (item) => {
    const { nodes, read } = edit(item);
    const card = el(
      "section.card",
      nodes,
      el(
        "div.row",
        button(`Remove this ${name}`, () => card.remove()),
      ),
    );
    readers.set(card, read);
    list.append(card);
    return card;
  };
  items.forEach(add);
  const adding = button(`Add ${/^[aeiou]/.test(name) ? "an" : "a"} ${name}`, () =>
    add({}).querySelector("input").focus(),
  );
  return {
    nodes: [list, adding],
    read: () => [...list.children].map((card) => readers.get(card)()),
  };
}

function member({ name = "", needs }) {
  const input = el("input", { value: name, required: true, maxlength: 128, autocomplete: "off" });
  const { nodes, read } = needsEditor(needs);
  return {
    nodes: [field("Name", input), nodes],
    read: () => ({ name: input.value.trim(), needs: read() }),
  };
}

function lesson({ name = "", made_of: parts = [] }) {
  const [food, madeOf] = [name, parts.join(", ")].map((value) =>
    el("input", { value, required: true, autocomplete: "off" }),
  );
  return {
    nodes: [field("Ingredient", food), field("Made of (allergens or foods)", madeOf)],
    read: () => ({ name: food.value.trim(), made_of: namesIn(madeOf.value) }),
  };
}

function editor(saved, after, reload) {
  const members = growing(saved.members, member, "person");
  const everyone = needsEditor(saved.everyone);
  const lessons = growing(saved.lessons, lesson, "ingredient");
  const shared = Object.values(saved.everyone ?? {}).some((names) => names.length);
  const narrowed = saved.eaters.length && Date.parse(saved.eaters_end_time) / 1000 > serverTime();

  const save = async (given, lift) => {
    const people = members.read();
    const eaters = given.has("narrowed")
      ? saved.eaters.filter((name) => people.some((each) => each.name === name))
      : [];
    const minutes = Number(given.get("minutes")) || undefined;
    const edited = {
      ...saved,
      members: people,
      everyone: everyone.read(),
      lessons: lessons.read(),
      minutes,
      eaters,
    };
    await after(await call("Policy.ApplyHousehold", { household: edited, lift }));
  };
  const submit = (given) =>
    save(given, false).catch((error) => {
      if (error.message.includes("has changed since")) {
        const words = el(
          "p",
          el("b", "Not saved. "),
          "The household was changed elsewhere. Load it, and make your change again.",
        );
        return note("critical", words, button("Load the latest", reload));
      }
      const [, dropped] = error.message.match(WOULD_DROP) ?? [];
      if (!dropped) throw error;
      const question = note(
        "critical",
        el("p", el("b", sentence(dropped))),
        button("Yes, drop it", () => save(given, true)),
      );
      question.setAttribute("role", "alert");
      // The yes is for what was asked about, and for no later edit.
      for (const name of ["input", "click"])
        node.addEventListener(name, ({ target }) => question.contains(target) || question.remove());
      return question;
    });
  const node = form(
    "stack",
    submit,
    narrowed &&
      el(
        "label.choice",
        el("input", { type: "checkbox", name: "narrowed", checked: true }),
        `Only ${listed(saved.eaters)} at the table for now`,
      ),
    members.nodes,
    el(
      "details.card",
      { open: shared },
      el("summary", "For every meal, whoever is eating"),
      everyone.nodes,
    ),
    el(
      "details.card",
      el("summary", "Ingredients that it does not know"),
      el("p.quiet", "Say what one is made of, and its recipes can be checked."),
      lessons.nodes,
    ),
    field(
      "Longest cooking time, in minutes (optional)",
      el("input", { name: "minutes", type: "number", min: 1, step: "any", value: saved.minutes }),
    ),
    el("button.primary.saving", "Save the household"),
  );
  return node;
}
