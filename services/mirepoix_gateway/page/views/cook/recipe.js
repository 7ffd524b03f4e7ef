// One recipe, large enough to cook from, and how it went.

import { el } from "../../core/dom.js";
import { count, number, percent, spaced } from "../../core/words.js";
import { button, note, toast } from "../../parts/controls.js";
import { icon } from "../../parts/icons.js";
import { NUTRIENTS, allergens } from "../../parts/recipe.js";
import { getRecipe, withHome } from "./home.js";
import { giveFeedback } from "./suggestions.js";

export function recipe(box, { id }, signal) {
  withHome(box, signal, async () => {
    const found = await getRecipe(id, signal);
    const { ingredients, steps, notes, minutes, cuisine } = found.written;
    const facts = [
      minutes && `${number(minutes)} min`,
      `${found.servings_stated ? "" : "About "}${count(found.servings, "serving")}`,
      cuisine,
    ];
    const source = (each) => el("li", el("b", `${spaced(each.allergen)}: `), each.text);
    return [
      el(
        "section.card",
        el("h2.large", found.name),
        el("p.quiet", facts.filter(Boolean).join(" · ")),
        allergens(found),
        found.sources.length &&
          el(
            "details",
            el("summary", "Where the allergens are"),
            el("ul", found.sources.map(source)),
          ),
        nutrition(found),
      ),
      el(
        "div.method",
        el(
          "section.card",
          el("h2", "Ingredients"),
          el(
            "ul.ticks",
            ingredients.map((line) =>
              el("li", el("label", el("input", { type: "checkbox" }), el("span", line))),
            ),
          ),
        ),
        el(
          "section.card",
          el("h2", "Steps"),
          el(
            "ol.numbered",
            steps.map((step) => el("li", step)),
          ),
          notes.map((each) => el("p.quiet", each)),
        ),
      ),
      found.starter &&
        note("notice", "This starter recipe is model-written, and not kitchen-tested."),
      feedback(found),
    ];
  });
}

function nutrition({ nutrients = {}, stated, matched }) {
  const figure = ([key, [name, unit]]) =>
    el(
      "div",
      el("dt", name),
      el(
        "dd",
        nutrients[key] === undefined
          ? "Not known"
          : `${number(Math.round(nutrients[key]))} ${unit}`,
      ),
    );
  const basis =
    stated.length === Object.keys(NUTRIENTS).length
      ? "as the recipe states"
      : `estimated from ${percent(matched)} of the ingredients`;
  return [
    el("dl.nutrients", Object.entries(NUTRIENTS).map(figure)),
    el("p.quiet", `For one serving, ${basis}.`),
  ];
}

function feedback(found) {
  const stars = [1, 2, 3, 4, 5].map((rating) => {
    const rate = async () => {
      await giveFeedback(found, "OUTCOME_RATED", rating);
      stars.forEach((each, at) => each.classList.toggle("lit", at < rating));
      toast(`Rated ${rating} of 5. The next suggestions will heed that.`);
    };
    return button(icon("star"), rate, { class: "star", "aria-label": `${rating} of 5` });
  });
  const cooked = async () => {
    await giveFeedback(found, "OUTCOME_COOKED");
    toast(`Noted: you cooked ${found.name}.`);
  };
  return el(
    "section.card",
    el("h2", "How did it go?"),
    el("div.row", button("We cooked it", cooked, { class: "primary" }), el("div.stars", stars)),
  );
}
