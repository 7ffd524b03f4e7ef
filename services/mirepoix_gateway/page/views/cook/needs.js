// The controls for one person's allergies, diets and goals.

import { el } from "../../core/dom.js";
import { namesIn, spaced } from "../../core/words.js";
import { field } from "../../parts/controls.js";

const ALLERGENS =
  "gluten wheat crustacean egg fish peanut soy milk tree-nut celery mustard sesame sulphite lupin mollusc".split(
    " ",
  );
const DIETS = "vegetarian vegan pescatarian no-pork no-alcohol".split(" ");
const GOALS = "low-sodium low-calorie high-protein low-fat low-carbohydrate".split(" ");

/** What was saved under a name that is not offered gets a box too, so that it is never dropped. */
function choices(title, offered, chosen = []) {
  const boxes = [...new Set([...offered, ...chosen])].map((value) =>
    el("input", { type: "checkbox", value, checked: chosen.includes(value) }),
  );
  const node = el(
    "fieldset",
    el("legend", title),
    el(
      "div.chips",
      boxes.map((box) => el("label.choice", box, spaced(box.value))),
    ),
  );
  return { node, read: () => boxes.filter((box) => box.checked).map((box) => box.value) };
}

function typed(title, placeholder, names = []) {
  const shown = names.join(", ");
  const input = el("input", { value: shown, placeholder, autocomplete: "off" });
  // A saved name may itself hold a comma.
  return {
    node: field(title, input),
    read: () => (input.value === shown ? names : namesIn(input.value)),
  };
}

export function needsEditor(needs = {}) {
  const allergies = choices("Allergies", ALLERGENS, needs.allergies);
  const others = typed("Other allergies", "such as kiwi");
  const diets = choices("Diets", DIETS, needs.diets);
  const avoid = typed("Never serve", "such as mushrooms", needs.avoid);
  const dislikes = typed("Dislikes", "such as olives", needs.dislikes);
  const goals = choices("Goals", GOALS, needs.goals);
  const extras = ["diets", "avoid", "dislikes", "goals"].some((name) => needs[name]?.length);
  return {
    nodes: [
      allergies.node,
      others.node,
      el(
        "details",
        { open: extras },
        el("summary", "Diets, dislikes and goals"),
        diets.node,
        avoid.node,
        dislikes.node,
        goals.node,
      ),
    ],
    read: () => ({
      allergies: [...allergies.read(), ...others.read()],
      diets: diets.read(),
      avoid: avoid.read(),
      dislikes: dislikes.read(),
      goals: goals.read(),
    }),
  };
}
