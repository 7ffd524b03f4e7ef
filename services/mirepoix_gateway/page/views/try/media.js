// What the models make of one picture or sound.

import { base64, call, unless } from "../../core/api.js";
import { el } from "../../core/dom.js";
import { link } from "../../core/route.js";
import { state } from "../../core/state.js";
import { number, percent, spaced } from "../../core/words.js";
import { badge, bars, button, load, note } from "../../parts/controls.js";
import { explained } from "../../parts/explanation.js";
import { recipeCard } from "../../parts/recipe.js";

const TOP = 5;
const MAX_PARTS = 120;
const HAZARDS = {
  HAZARD_NONE: ["well", "No fire seen"],
  HAZARD_CONTROLLED_FLAME: ["notice", "A controlled flame"],
  HAZARD_FIRE: ["critical", "Fire"],
};

/** With no kitchen or source, it stands apart from the kitchen's own cameras and microphones. */
export async function encoded(service, file, signal) {
  const observation = {
    id: "tried",
    [service === "Vision" ? "picture" : "sound"]: { data: await base64(file) },
  };
  const { encodings } = await call(`${service}.Encode`, { observations: [observation] }, signal);
  return { observation, ...encodings[0] };
}

/** One detection for each frame or window. What the kitchen has taught counts. */
async function detected(embeddings, signal) {
  const parts = new Map();
  for (const embedding of embeddings.filter((each) => each.novelty !== "NOVELTY_QUIET")) {
    parts.set(embedding.offset_s, [...(parts.get(embedding.offset_s) ?? []), { embedding }]);
  }
  if (parts.size > MAX_PARTS)
    throw new Error("that is too long for the page; use `mirepoix see` or `mirepoix hear`");
  const detections = [];
  for (const inputs of parts.values()) {
    const request = { context: { kitchen: state.kitchen, inputs }, max_labels: 4 * TOP };
    detections.push((await call("Classification.Classify", request, signal)).detection);
  }
  return detections;
}

/** The best names and their mean scores, from a list of labels for each part. */
function averaged(parts) {
  const scores = new Map();
  for (const { name, score } of parts.flat())
    scores.set(name, (scores.get(name) ?? 0) + score / parts.length);
  return [...scores].sort((one, other) => other[1] - one[1]).slice(0, TOP);
}

const highest = (detections, score) =>
  detections.reduce((best, each) => (score(each) > score(best) ? each : best));
const named = (labels) => bars(labels.map(([name, score]) => [spaced(name), score]));

function whyButton(detection, observation, output, signal) {
  const box = el("div.stack");
  const explain = async () => {
    const { explanation } = await call(
      "Explain.Explain",
      { detection, observations: [observation], output },
      signal,
    );
    return explained(explanation);
  };
  box.append(
    el(
      "div.row",
      button("Why?", () => load(box, explain, "Working out the heat map. This can take a minute…")),
    ),
  );
  return box;
}

function preview(file, signal) {
  const source = URL.createObjectURL(file);
  signal.addEventListener("abort", () => URL.revokeObjectURL(source));
  const [tag, more] = file.type.startsWith("video/")
    ? ["video", { controls: true }]
    : ["img", { alt: "" }];
  // The server reads formats that the browser cannot show.
  return el(`${tag}.preview`, { src: source, ...more, onerror: ({ target }) => target.remove() });
}

export async function seen(file, signal) {
  const { observation, embeddings } = await encoded("Vision", file, signal);
  const detections = await detected(embeddings, signal);
  const labels = averaged(
    detections.map((each) =>
      (each.namings.length ? each.namings : each.findings).flatMap((one) => one.labels),
    ),
  );
  const [[name] = []] = labels;
  const clearest = highest(
    detections,
    (each) => each.namings[0]?.labels.find((one) => one.name === name)?.score ?? 0,
  );
  const worst = highest(detections, (each) => each.hazard?.fire_belief ?? 0);
  const [tone, hazard] = HAZARDS[worst.hazard?.hazard] ?? ["waiting", "Not checked for fire"];
  const doubts = {
    RECOGNITION_UNKNOWN_DISH: "A dish it does not know",
    RECOGNITION_NOT_FOOD: "Not food",
  };
  const doubt = doubts[clearest.namings[0]?.recognition] ?? (!name && "Not named");
  const kcal = clearest.findings.find((each) => each.kcal !== undefined)?.kcal;
  const burning = tone === "critical";
  const food = doubt !== doubts.RECOGNITION_NOT_FOOD;
  const verdict = el(
    "div.stack",
    el("p.verdict", burning ? "This looks like a fire" : doubt || spaced(name)),
    el(
      "p.chips",
      badge(tone, hazard),
      kcal !== undefined && el("span.chip", `Roughly ${number(Math.round(kcal / 10) * 10)} kcal`),
    ),
    doubt && labels.length && el("p.quiet", "The nearest names:"),
    named(labels),
    doubt === doubts.RECOGNITION_UNKNOWN_DISH &&
      el("a", { href: link("try/teach") }, "Teach it this dish"),
  );
  return [
    el("div.beside", preview(file, signal), verdict),
    food && note("warning", "A photo cannot show that food is free of any allergen."),
    !doubt && (await recipeFor(name, signal)),
    whyButton(burning ? worst : clearest, observation, burning ? "fire" : "label", signal),
  ];
}

/** A bonus, so its absence is no error. */
async function recipeFor(name, signal) {
  const list = (kitchen) =>
    call(
      "Policy.ListRecipes",
      { kitchen, matching: name.replaceAll(/[-_]/g, " "), page_size: 1 },
      signal,
    );
  const found = await list(state.kitchen).catch(() => null);
  return found?.recipes.map((each) => [el("p.quiet", "A recipe like it:"), recipeCard(each)]);
}

export async function heard(file, signal) {
  const { observation, embeddings, transcript } = await encoded("Audio", file, signal);
  const detections = await detected(embeddings, signal);
  if (!detections.length) return el("p.verdict", "Silence");
  const labels = averaged(detections.map((each) => each.findings.flatMap((one) => one.labels)));
  // An alarm that sounds for part of a long clip must not be averaged away.
  const alarm = (each) => Math.max(0, ...each.findings.map((one) => one.smoke_alarm ?? 0));
  const loudest = highest(detections, alarm);
  const alarmed = alarm(loudest) >= 0.5;
  return [
    el("p.verdict", labels.length ? spaced(labels[0][0]) : "Not named"),
    alarmed && el("p", badge("critical", `A smoke alarm: ${percent(alarm(loudest))} sure`)),
    transcript && el("p.lead", `“${transcript}”`),
    named(labels),
    whyButton(loudest, observation, alarmed ? "smoke-alarm" : "label", signal),
  ];
}

export async function seenAndHeard(file, signal) {
  const sight = await seen(file, signal);
  const sound = await heard(file, signal).catch(unless("INVALID_ARGUMENT"));
  return [sight, sound && [el("h2", "Its sound"), sound]];
}
