// Why meals are suggested, and why others are withheld.

import { call } from "../../core/api.js";
import { el, redraw } from "../../core/dom.js";
import { state } from "../../core/state.js";
import { repeat } from "../../core/timing.js";
import { sentence } from "../../core/words.js";
import { empty } from "../../parts/controls.js";
import { explained } from "../../parts/explanation.js";
import { recipeCard } from "../../parts/recipe.js";
import { withHome } from "./home.js";
import { lastRecommendation, reasonsFor, recommend, table, withheldFrom } from "./suggestions.js";

export function whySuggested(box, place, signal) {
  const sightings = el("div.stack");
  let made;
  withHome(box, signal, async (home, needs) => {
    made = lastRecommendation(needs) ?? (await recommend(needs, signal));
    return [
      table(made),
      made.no_suggestion && empty("Nothing to suggest", el("p", sentence(made.no_suggestion))),
      sightings,
      el(
        "div.grid.wide",
        made.suggestions.map((each) => recipeCard(each.recipe, reasonsFor(each, made))),
      ),
      withheldFrom(made, true),
    ];
  });
  // A heat map comes some time after its recommendation.
  repeat(3000, signal, async () => {
    const request = { kitchen: state.kitchen, recommendation_id: made?.id };
    const seen = made?.withheld.some((each) => each.sighting);
    const stored =
      seen && (await call("Gateway.ListExplanations", request, signal).catch(() => null));
    const byFood = new Map(
      stored?.explanations
        ?.filter((each) => each.recipe?.seen)
        .map((each) => [each.recipe.seen, each]),
    );
    redraw(sightings, [...byFood], () =>
      [...byFood].map(([food, each]) =>
        el("section.card", el("h2", `A camera saw ${food}`), explained(each)),
      ),
    );
  });
}
