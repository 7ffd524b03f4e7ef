// The week's meals, and what to buy for them.

import { call } from "../../core/api.js";
import { el } from "../../core/dom.js";
import { state } from "../../core/state.js";
import { capital, day, listed, sentence } from "../../core/words.js";
import { button, empty, note, toast } from "../../parts/controls.js";
import { allergens, recipeLink } from "../../parts/recipe.js";
import { getRecipe, withHome } from "./home.js";

const FRESH_MS = 600_000;

export function plan(box, place, signal) {
  const { kitchen } = state;
  const refresh = withHome(
    box,
    signal,
    async () => {
      const { plan: saved } = await call("Policy.GetPlan", { kitchen }, signal);
      const make = async () => {
        await call("Policy.MakePlan", { kitchen });
        await refresh();
      };
      if (!saved?.meals.length) {
        const text = el(
          "p",
          "Get seven dinners that suit everyone, and one shopping list for them.",
        );
        return empty("No plan yet", text, button("Plan the week", make, { class: "primary" }));
      }
      const meals = [];
      for (const meal of saved.meals)
        meals.push(mealRow(meal, meal.recipe_id && (await getRecipe(meal.recipe_id, signal))));
      const eaters = saved.wishes?.eaters ?? [];
      const list = el("section.card", el("h2", "Shopping list"), shopping(saved.shopping, kitchen));
      return [
        button("Go to the shopping list", () => list.scrollIntoView(), { class: "jump" }),
        eaters.length && note("warning", `This plan is only for ${listed(eaters)}.`),
        saved.changes.map((each) => note("notice", sentence(each))),
        el(
          "div.week",
          el("section.stack", el("ol.card.rows.plain", meals), button("Make a new plan", make)),
          list,
        ),
      ];
    },
    FRESH_MS,
  );
}

function mealRow(meal, recipe) {
  const words = recipe
    ? [recipeLink(recipe), el("p.quiet", meal.why), allergens(recipe)]
    : el("p", sentence(meal.why));
  return el("li", el("p.day", day(meal.date)), words);
}

function shopping(items, kitchen) {
  if (!items.length) return el("p", "There is nothing to buy.");
  const row = ({ name, lines }) => {
    const onchange = ({ target }) => {
      const change = target.checked ? { add: [{ name }] } : { remove: [name] };
      call("Policy.UpdatePantry", { kitchen, ...change }).catch((error) => {
        target.checked = !target.checked;
        toast(sentence(error.message));
      });
    };
    return el(
      "li",
      el(
        "label",
        el("input", { type: "checkbox", onchange }),
        el("span", capital(name), el("small", lines.join("; "))),
      ),
    );
  };
  return [el("p.quiet", "What you tick goes into the pantry."), el("ul.ticks", items.map(row))];
}
