// Line drawings on a 24 by 24 grid. Each state has a shape of its own, as well as a colour.

import { svg } from "../core/dom.js";

const RING = "M12 2.5a9.5 9.5 0 1 0 0 19a9.5 9.5 0 1 0 0-19";
const PATHS = {
  well: `${RING}M7.5 12.5l3 3l6-6.5`,
  notice: `${RING}M12 11v5.5M12 7.5v.1`,
  waiting: `${RING}M7.5 12h.1M12 12h.1M16.5 12h.1`,
  warning: "M12 3L2 20.5h20zM12 10v5M12 17.8v.1",
  critical: "M8 2.5h8L21.5 8v8L16 21.5H8L2.5 16V8zM12 7v6.5M12 17v.1",
  unknown: `${RING}M5.3 5.3l13.4 13.4`,
  open: `${RING}M8 12h8`,
  now: "M3 11l9-8l9 8M5.5 9v11.5h13V9M10 20.5V14h4v6.5",
  why: `${RING}M9.2 9.3a2.9 2.9 0 1 1 4 2.7c-.8.4-1.2 1-1.2 1.8M12 17v.1`,
  cook: "M4.5 11h15v6.5a3 3 0 0 1-3 3h-9a3 3 0 0 1-3-3zM2 13h2.5M19.5 13H22M9 7.5c-1.5-1.5 1.5-2.5 0-4M15 7.5c-1.5-1.5 1.5-2.5 0-4",
  try: "M9 3h6M10 3v6l-5.5 9.5a1.7 1.7 0 0 0 1.5 2.5h12a1.7 1.7 0 0 0 1.5-2.5L14 9V3M7 15h10",
  setup: "M3 6h18M3 12h18M3 18h18M8 3.5v5M16 9.5v5M10 15.5v5",
  kitchens: "M3.5 3.5h7v7h-7zM13.5 3.5h7v7h-7zM3.5 13.5h7v7h-7zM13.5 13.5h7v7h-7z",
  camera: "M3 7.5h4l1.5-2.5h7L17 7.5h4V19H3zM12 9.5a3.5 3.5 0 1 0 0 7a3.5 3.5 0 1 0 0-7",
  microphone: "M9 5.5a3 3 0 0 1 6 0V11a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  muted: "M3 9.5h4L12 5v14l-5-4.5H3zM16 9.5l5 5M21 9.5l-5 5",
  file: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v5h16v-5",
  star: "M12 3l2.7 5.9l6.3.7l-4.7 4.3l1.3 6.3L12 17l-5.6 3.2l1.3-6.3L3 9.6l6.3-.7z",
};

export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true },
    svg("path", { d: PATHS[name] }),
  );
