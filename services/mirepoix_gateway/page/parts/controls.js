// Buttons, forms and boxes that wait for the server and say what went wrong.

import { el, fill } from "../core/dom.js";
import { link } from "../core/route.js";
import { state } from "../core/state.js";
import { capital, percent, sentence } from "../core/words.js";
import { icon } from "./icons.js";

const TOAST_MS = 7000;
let toasting;

export function toast(text) {
  const box = fill(document.getElementById("toast"), text);
  clearTimeout(toasting);
  toasting = setTimeout(() => fill(box), TOAST_MS);
}

export const note = (tone, ...content) =>
  el("div.note", { "data-tone": tone }, icon(tone), el("div", content));
export const badge = (tone, text) =>
  el("span.badge", { "data-tone": tone }, icon(tone), capital(text));
export const field = (name, control) => el("label.field", el("span", name), control);
export const empty = (title, ...content) => el("section.card.empty", el("h2", title), content);
export const heading = (title) =>
  el("header.heading", el("h1", title), el("span.kitchen", state.kitchen));

export function problem(error) {
  const box = note("warning", sentence(error.message));
  box.setAttribute("role", "alert");
  return box;
}

/** Fills a box with what `work` returns, or with its error. Of several calls, the last one wins. */
export async function load(box, work, waiting = "Loading…") {
  const turn = (box.turn = {});
  if (waiting) fill(box, el("p.waiting", { role: "status" }, waiting));
  const content = await work().catch(problem);
  if (box.turn === turn) fill(box, content);
}

// Not `disabled`, which would throw away the keyboard's place.
async function busily(control, work, failed) {
  if (control.hasAttribute("aria-busy")) return;
  control.setAttribute("aria-busy", true);
  try {
    await work();
  } catch (error) {
    failed(error);
  }
  control.removeAttribute("aria-busy");
}

export function button(content, work, attributes = {}) {
  const node = el("button", { type: "button", ...attributes }, content);
  node.onclick = () => busily(node, work, (error) => toast(sentence(error.message)));
  return node;
}

/** What `submit` returns, or its error, is shown under the form. */
export function form(name, submit, ...content) {
  const outcome = el("div.outcome");
  const node = el(`form.${name}`, content, outcome);
  node.onsubmit = (event) => {
    event.preventDefault();
    fill(outcome);
    const work = async () => fill(outcome, await submit(new FormData(node), node));
    busily(node, work, (error) => fill(outcome, problem(error))).then(() => {
      if (outcome.firstChild) outcome.scrollIntoView({ block: "nearest" });
    });
  };
  return node;
}

/** Runs the tab that the address names. Each is a name and a view; one with no name lights another. */
export function tabs(view, title, all, box, place, signal) {
  const current = Object.hasOwn(all, place.tab) ? place.tab : Object.keys(all)[0];
  const [, run, lit = current] = all[current];
  const links = Object.entries(all).map(
    ([tab, [name]]) =>
      name &&
      el("a", { href: link(`${view}/${tab}`), "aria-current": tab === lit && "page" }, name),
  );
  const panel = el("div.stack");
  fill(box, heading(title), el("nav.tabs", { "aria-label": title }, links), panel);
  run(panel, place, signal);
}

/** Each row is a name and a value. Signed values go left or right of a middle line. */
export function bars(rows, { signed = false, text = percent } = {}) {
  const largest = signed ? Math.max(1e-9, ...rows.map(([, value]) => Math.abs(value))) : 1;
  const row = ([name, value]) => {
    const bar = el(value < 0 ? "i.against" : "i");
    bar.style.width = `${(Math.abs(value) / largest) * (signed ? 50 : 100)}%`;
    return el("li", el("span", name), el("span.track", bar), el("b", text(value)));
  };
  return el(signed ? "ul.bars.signed" : "ul.bars", rows.map(row));
}

/** A big target that takes files by a tap, by the keyboard or by a drop. */
export function dropZone(title, hint, take, attributes = {}) {
  const input = el("input.unseen", { type: "file", multiple: true, ...attributes });
  const zone = el("label.drop", icon("file"), el("b", title), el("span", hint), input);
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) take(files);
  };
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = ({ dataTransfer }) => {
    zone.classList.remove("over");
    if (dataTransfer.files.length) take([...dataTransfer.files]);
  };
  return zone;
}
