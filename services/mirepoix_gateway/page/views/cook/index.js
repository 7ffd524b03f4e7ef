// Meals, the plan, the pantry, the household and its recipes.

import { tabs } from "../../parts/controls.js";
import { household } from "./household.js";
import { library } from "./library.js";
import { pantry } from "./pantry.js";
import { plan } from "./plan.js";
import { recipe } from "./recipe.js";
import { suggestions } from "./suggestions.js";

export function cook(box, place, signal) {
  const all = {
    today: ["Today", suggestions],
    plan: ["Week", plan],
    pantry: ["Pantry", pantry],
    recipes: ["Recipes", library],
    household: ["Household", household],
    recipe: [null, recipe, "recipes"],
  };
  tabs("cook", "Cook", all, box, place, signal);
}
