// Names, numbers and times, as people read them.

const KINDS = new Map([
  ["pan-overheating", "Pan overheating"],
  ["air-temperature", "Fierce heat"],
  ["fuel-gas", "Gas leak"],
  ["allergen-seen", "Allergen in view"],
  ["sensor-fault", "Sensor not working"],
  ["distress", "Someone may be in distress"],
]);

/** `HAZARD_CONTROLLED_FLAME` as "controlled flame". */
export const plain = (name) => name.split("_").slice(1).join(" ").toLowerCase();
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => capital(text) + (/[.!?]$/.test(text) ? "" : ".");
export const spaced = (name) => capital(name.replaceAll(/[-_]/g, " "));
export const kindName = (kind) => KINDS.get(kind) ?? spaced(kind);
export const alertName = ({ kind, place }) => kindName(kind) + (place ? ` (${place})` : "");
export const percent = (share) => `${Math.round(share * 100)}%`;
export const count = (many, one, more = `${one}s`) => `${number(many)} ${many === 1 ? one : more}`;
export const listed = (names) => new Intl.ListFormat("en-GB").format(names);
export const namesIn = (text) =>
  text
    .split(/[,，、;]/)
    .map((each) => each.trim())
    .filter(Boolean);

export function number(value) {
  const size = Math.abs(value);
  return value.toLocaleString("en", { maximumFractionDigits: size >= 100 ? 0 : size >= 1 ? 1 : 2 });
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800
    ? `${Math.round(seconds / 3600)} h`
    : `${Math.round(seconds / 86_400)} days`;
}

export const ago = (seconds) => (seconds < 15 ? "just now" : `${duration(seconds)} ago`);

/** A stopwatch's reading, as 1:02:03. */
export function offset(seconds) {
  const whole = Math.round(seconds);
  const two = (part) => String(Math.floor(part) % 60).padStart(2, "0");
  return `${Math.floor(whole / 3600)}:${two(whole / 60)}:${two(whole)}`;
}

/** The time of day, with its date unless that is today. */
export function when(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  const dated = today ? {} : { day: "numeric", month: "short" };
  return date.toLocaleString([], { ...dated, hour: "numeric", minute: "2-digit" });
}

/** Of a date such as "2027-01-31". */
export function day(date) {
  return new Date(`${date}T12:00`).toLocaleDateString([], {
    weekday: "short",
    day: "numeric",
    month: "short",
  });
}

/** As the guard's status names it. */
export function sensorName({ source, sensor }) {
  return [source, source && ["state", source].includes(sensor) ? "" : sensor]
    .filter(Boolean)
    .join(" ");
}
