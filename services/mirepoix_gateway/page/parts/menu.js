// The way between views: a rail on a tablet, and a bar under the thumb on a phone.

import { el, redraw } from "../core/dom.js";
import { link, route } from "../core/route.js";
import { state } from "../core/state.js";
import { icon } from "./icons.js";

const NAMES = { now: "Now", why: "Why", cook: "Cook", try: "Try it", setup: "Set-up" };

export function showMenu(current) {
  const names = {
    ...(state.kitchen !== "" && NAMES),
    ...(state.kitchenCount > 1 && { kitchens: "All" }),
  };
  const entries = state.link === "signed-out" ? [] : Object.entries(names);
  redraw(document.getElementById("menu"), [entries, current, route().kitchen], () => [
    el("img.logo", { src: "icon.svg", alt: "Mirepoix" }),
    entries.map(([view, name]) =>
      el("a", { href: link(view), "aria-current": view === current && "page" }, icon(view), name),
    ),
  ]);
}
