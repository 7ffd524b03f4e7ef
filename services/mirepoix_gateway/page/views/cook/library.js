// The household's recipes, and importing more.

import { base64, call } from "../../core/api.js";
import { el, fill } from "../../core/dom.js";
import { state } from "../../core/state.js";
import { count, sentence } from "../../core/words.js";
import { button, dropZone, empty, load, note } from "../../parts/controls.js";
import { recipeCard } from "../../parts/recipe.js";
import { withHome } from "./home.js";

const PAGE_SIZE = 24;
const MAX_FAULTS_SHOWN = 10;

export function library(box, place, signal) {
  const { kitchen } = state;
  const [report, found] = [el("div.stack"), el("div.stack")];
  const search = el("input", {
    type: "search",
    "aria-label": "Find a recipe",
    placeholder: "Find a recipe",
    maxlength: 128,
  });

  async function page(token) {
    const request = {
      kitchen,
      matching: search.value.trim(),
      page_size: PAGE_SIZE,
      page_token: token,
    };
    const { recipes, next_page_token: next } = await call("Policy.ListRecipes", request, signal);
    if (!recipes.length) return empty("No recipe matches");
    const rest = el("div.stack");
    if (next)
      fill(
        rest,
        button("Show more", () => load(rest, () => page(next), null)),
      );
    return [
      el(
        "div.grid.wide",
        recipes.map((each) => recipeCard(each)),
      ),
      rest,
    ];
  }

  /** A file a call, so that only one of them need be within the limit on size. */
  async function importFiles(files) {
    let [added, duplicates, unknown, faults] = [0, 0, 0, []];
    for (const file of files) {
      try {
        const source = { files: [{ name: file.name, content: await base64(file) }] };
        const answer = await call("Policy.ImportRecipes", { kitchen, source });
        added += answer.added_count;
        duplicates += answer.duplicate_count;
        unknown += answer.unknown_count;
        faults.push(...answer.unreadable.map((each) => each.cause));
      } catch (error) {
        faults.push(error.message);
      }
    }
    list();
    return [
      note(
        added ? "well" : "notice",
        `Added ${count(added, "recipe")}.`,
        duplicates && ` ${duplicates} you had already.`,
      ),
      unknown &&
        note(
          "warning",
          `Unknown ingredients are in ${unknown} of them. Those are withheld from anyone with an allergy.`,
        ),
      faults.slice(0, MAX_FAULTS_SHOWN).map((each) => note("warning", sentence(each))),
      faults.length > MAX_FAULTS_SHOWN &&
        note("warning", `And ${faults.length - MAX_FAULTS_SHOWN} more could not be read.`),
    ];
  }

  const list = () => load(found, page, null);
  const take = (files) => load(report, () => importFiles(files), "Reading the recipes…");
  const zone = dropZone(
    "Import recipes",
    "A saved web page, Markdown, schema.org JSON or a Mealie export",
    take,
  );
  search.oninput = list;
  withHome(box, signal, async () => {
    await list();
    return [zone, report, search, found];
  });
}
