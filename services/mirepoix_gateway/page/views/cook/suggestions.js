// What to cook now.

import { call } from "../../core/api.js";
import { el } from "../../core/dom.js";
import { link } from "../../core/route.js";
import { state } from "../../core/state.js";
import { count, listed, sentence } from "../../core/words.js";
import { button, empty, note, toast } from "../../parts/controls.js";
import { factorBars } from "../../parts/explanation.js";
import { recipeCard, recipeLink } from "../../parts/recipe.js";
import { withHome } from "./home.js";

const TOP = 4;
const FRESH_MS = 600_000;

let last = {};

export async function recommend(needs, signal) {
  const { recommendation } = await call(
    "Policy.Recommend",
    { kitchen: state.kitchen, top: TOP },
    signal,
  );
  last = { needs, recommendation, time: Date.now() };
  return recommendation;
}

/** The one that was just shown, if the household's needs are as they were: a new one may differ. */
export function lastRecommendation(needs) {
  return last.needs === needs && Date.now() - last.time < FRESH_MS ? last.recommendation : null;
}

export function giveFeedback(recipe, outcome, rating) {
  return call("Policy.Feedback", { kitchen: state.kitchen, recipe: recipe.id, outcome, rating });
}

export function suggestions(box, place, signal) {
  const refresh = withHome(
    box,
    signal,
    async (home, needs) => {
      const skip = async (recipe) => {
        await giveFeedback(recipe, "OUTCOME_SKIPPED");
        toast(`Skipped ${recipe.name}.`);
        await refresh();
      };
      const actions = ({ recipe }) =>
        el(
          "div.row",
          el("a.button.primary", { href: link("cook/recipe", { id: recipe.id }) }, "Cook this"),
          button("Not today", () => skip(recipe)),
        );
      return recommended(await recommend(needs, signal), actions);
    },
    FRESH_MS,
  );
}

/** Whose needs a recommendation honours. */
export function table({ eaters, allergies }) {
  return el(
    "p",
    eaters.length && `For ${listed(eaters)}. `,
    allergies.length && `Without ${listed(allergies)}.`,
  );
}

/** Its own, and not the household's: a request in words may have added an allergy. */
export function withheldFrom({ withheld, withheld_count: total }, open = false) {
  const row = ({ recipe_id: id, name, reasons }) =>
    el("li", recipeLink({ id, name }), el("p.quiet", reasons.map(sentence).join(" ")));
  return (
    total &&
    el(
      "details.card",
      { open },
      el("summary", `${count(total, "recipe")} withheld`),
      el("ul.rows.plain", withheld.map(row)),
      total > withheld.length && el("p.quiet", `And ${total - withheld.length} more.`),
    )
  );
}

export function recommended(made, actions) {
  const card = (each) =>
    recipeCard(
      each.recipe,
      el("p", each.why),
      el("details", el("summary", "Why this?"), reasonsFor(each, made)),
      actions?.(each),
    );
  return [
    table(made),
    made.withheld
      .filter((each) => each.sighting)
      .slice(0, 1)
      .map(({ sighting }) =>
        note("warning", `A camera saw ${sighting.label}, so some recipes are withheld.`),
      ),
    made.advice.map((each) => note("notice", sentence(each.why))),
    made.notes.map((each) => note("notice", sentence(each))),
    made.no_suggestion && empty("Nothing to suggest", el("p", sentence(made.no_suggestion))),
    el("div.grid.wide", made.suggestions.map(card)),
    withheldFrom(made),
  ];
}

export function reasonsFor(suggestion, made) {
  return [
    made.explored &&
      suggestion === made.suggestions[0] &&
      el("p", "It was drawn at random from what is allowed, to learn your tastes."),
    factorBars(suggestion.factors),
    suggestion.missing.length &&
      el("p.quiet", `Not in the pantry: ${suggestion.missing.join("; ")}.`),
  ];
}
