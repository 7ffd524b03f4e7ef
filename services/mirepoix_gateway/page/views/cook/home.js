// The kitchen's household, without which no meal is offered: its allergies would be unknown.

import { call, unless } from "../../core/api.js";
import { el, fill } from "../../core/dom.js";
import { link } from "../../core/route.js";
import { serverTime, state } from "../../core/state.js";
import { repeat } from "../../core/timing.js";
import { empty, load, problem } from "../../parts/controls.js";

export const CHECK_EVERY_MS = 10_000;

export const getHome = (signal) =>
  call("Policy.GetHousehold", { kitchen: state.kitchen }, signal).catch(unless("NOT_FOUND"));

/** With today's allergens and reasons to withhold it. */
export async function getRecipe(id, signal) {
  const { recipes } = await call(
    "Policy.ListRecipes",
    { kitchen: state.kitchen, matching: id },
    signal,
  );
  const found = recipes.find((each) => each.id === id);
  if (!found) throw new Error("that recipe is no longer in this household’s collection");
  return found;
}

/**
 * Shows what `work` makes of the household, and again whenever an allergy may have changed, here
 * or elsewhere. `work` also gets a text that differs whenever that is so. What goes stale by itself
 * `lastsMs`. Returns a way to ask for it afresh.
 */
export function withHome(box, signal, work, lastsMs = Infinity) {
  const start = Date.now();
  let known;
  const check = async (always) => {
    try {
      const home = await getHome(signal);
      const seen = [...state.alerts.values()].filter(
        (each) => each.allergen && each.kitchen === state.kitchen,
      );
      const { version, eaters_end_time: end } = home?.household ?? {};
      const latest = JSON.stringify([
        version,
        Date.parse(end) / 1000 < serverTime(),
        Math.floor((Date.now() - start) / lastsMs),
        seen.map((each) => each.id),
      ]);
      if (latest === known && !always) return;
      known = latest;
      const failed = (error) => {
        known = undefined;
        throw error;
      };
      await load(
        box,
        () => (home ? work(home, `${state.kitchen} ${latest}`) : noHousehold(signal)).catch(failed),
        box.firstChild ? null : undefined,
      );
    } catch (error) {
      // A blip must not take the recipe from someone who is cooking it. The strip tells of it.
      if (known && state.link === "lost") return;
      known = undefined;
      fill(box, problem(error));
    }
  };
  repeat(CHECK_EVERY_MS, signal, check);
  return () => check(true);
}

async function noHousehold(signal) {
  const { kitchens } = await call("Policy.ListHouseholds", { page_size: 3 }, signal);
  return empty(
    "Who eats here?",
    el(
      "p",
      "Meals are chosen within your household’s allergies and diets, so those come first. It takes a minute.",
    ),
    el(
      "div.row",
      el("a.button.primary", { href: link("cook/household") }, "Add your household"),
      kitchens.map((kitchen) =>
        el("a.button", { href: link("cook", { kitchen }) }, `Go to the household of ${kitchen}`),
      ),
    ),
  );
}
