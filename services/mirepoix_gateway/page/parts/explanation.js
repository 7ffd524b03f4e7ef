// Why a decision came out as it did.

import { el } from "../core/dom.js";
import { capital, sentence } from "../core/words.js";
import { bars, note } from "./controls.js";

const SENSES = {
  MODALITY_VISION: "Camera",
  MODALITY_AUDIO: "Sound",
  MODALITY_TEXT: "Words",
  MODALITY_SENSOR: "Sensors",
};

const signed = (text, value) => (value < 0 ? "−" : "+") + text;

export const factorBars = (factors) =>
  bars(
    factors.map((each) => [capital(each.fact || each.name), each.shapley_value]),
    { signed: true, text: (value) => signed(Math.abs(value).toFixed(2), value) },
  );

export function explained(explanation) {
  const { picture, modalities, missing, provisional } = explanation;
  const shares = modalities.filter((each) => each.shapley_value !== undefined);
  const mapped = picture && modalities.some((each) => each.breakdown);
  const source = `data:image/png;base64,${picture}`;
  return [
    el("p.lead", explanation.sentence),
    shares.length &&
      bars(
        shares.map((each) => [SENSES[each.modality], each.shapley_value]),
        { signed: true, text: (value) => signed(Math.abs(Math.round(value * 100)), value) },
      ),
    // The other pictures only repeat the sentence and the bars.
    mapped &&
      el(
        "div.heat-map",

        el("img", { src: source, alt: "Heat maps of the parts that counted most" }),
      ),
    provisional && el("p.waiting", "The heat maps are being worked out…"),
    missing.map((each) => note("notice", sentence(each))),
  ];
}
