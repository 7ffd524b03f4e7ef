// What goes with a recipe's name wherever it appears.

import { el } from "../core/dom.js";
import { link } from "../core/route.js";
import { number, sentence, spaced } from "../core/words.js";
import { note } from "./controls.js";

export const NUTRIENTS = {
  kcal: ["Energy", "kcal"],
  protein_g: ["Protein", "g"],
  fat_g: ["Fat", "g"],
  carbohydrate_g: ["Carbohydrate", "g"],
  sodium_mg: ["Sodium", "mg"],
};

export const recipeLink = ({ id, name }) =>
  el("a.title", { href: link("cook/recipe", { id }) }, name);

/** Never folded away or cut short. */
export function allergens({
  allergens: found,
  unknown_ingredients: unknown,
  withheld_because: withheld,
}) {
  return el(
    "div.allergens",
    withheld.length &&
      note("critical", el("b", "Not for this table. "), withheld.map(sentence).join(" ")),
    found.length &&
      el(
        "p.chips",
        el("b", "Contains"),
        found.map((name) => el("span.chip.allergen", spaced(name))),
      ),
    unknown.length &&
      note(
        "warning",
        el("b", "Unknown ingredients, which may hold any allergen: "),
        unknown.join("; "),
      ),
    !found.length &&
      !unknown.length &&
      el("p.quiet", "No listed allergen was found in its ingredients."),
  );
}

export function recipeCard(recipe, ...more) {
  const { nutrients = {}, written } = recipe;
  const facts = [
    written.minutes && `${number(written.minutes)} min`,
    nutrients.kcal !== undefined && `${number(Math.round(nutrients.kcal))} kcal`,
    nutrients.protein_g !== undefined && `${Math.round(nutrients.protein_g)} g protein`,
    nutrients.sodium_mg !== undefined && `${number(Math.round(nutrients.sodium_mg))} mg sodium`,
  ];
  return el(
    "article.card.recipe",
    el("h2", recipeLink(recipe)),
    el("p.quiet", facts.filter(Boolean).join(" · ")),
    allergens(recipe),
    more,
  );
}
