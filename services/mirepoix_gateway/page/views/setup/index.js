// The kitchen's devices, and this screen's own settings.

import { tabs } from "../../parts/controls.js";
import { devices } from "./devices.js";
import { screen } from "./screen.js";

export function setup(box, place, signal) {
  tabs(
    "setup",
    "Set-up",
    { devices: ["Devices", devices], screen: ["This screen", screen] },
    box,
    place,
    signal,
  );
}
