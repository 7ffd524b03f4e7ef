// Starts the watch and the alarm, then shows the view that the address names.

import { keepAwake } from "./alarm/awake.js";
import { startTakeover } from "./alarm/takeover.js";
import { el, fill } from "./core/dom.js";
import { chooseKitchen, startLink } from "./core/link.js";
import { route } from "./core/route.js";
import { state, watch } from "./core/state.js";
import { showMenu } from "./parts/menu.js";
import { startStrips } from "./parts/strips.js";
import { cook } from "./views/cook/index.js";
import { kitchens } from "./views/kitchens.js";
import { now } from "./views/now.js";
import { setup } from "./views/setup/index.js";
import { signIn } from "./views/sign-in.js";
import { tryIt } from "./views/try/index.js";
import { why } from "./views/why.js";

const VIEWS = new Map(Object.entries({ now, why, cook, try: tryIt, setup, kitchens }));
const main = document.getElementById("view");
let shown, leaving;

function viewFor(name) {
  if (state.link === "signed-out") return signIn;
  if (state.kitchen === null) return now;
  return state.kitchen === "" ? kitchens : (VIEWS.get(name) ?? now);
}

function show() {
  const place = route();
  const view = viewFor(place.view);
  showMenu([...VIEWS].find(([, each]) => each === view)?.[0]);
  const wanted = JSON.stringify([view.name, state.kitchen, location.hash]);
  if (wanted === shown) return;
  shown = wanted;
  leaving?.abort();
  leaving = new AbortController();
  // A box of its own, so that a late answer to the last view lands nowhere.
  const box = el("div.view");
  fill(main, box);
  view(box, place, leaving.signal);
}

addEventListener("hashchange", () => {
  chooseKitchen(route().kitchen);
  show();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
// Or a file that misses its target would replace the page, alarm and all.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());

startLink(route().kitchen);
startTakeover();
startStrips();
keepAwake();
watch(show);
