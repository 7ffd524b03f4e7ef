// Trying the models by hand. Nothing here goes to Ingest, so nothing here can raise an alert.

import { tabs } from "../../parts/controls.js";
import { ask } from "./ask.js";
import { feel } from "./feel.js";
import { sense } from "./sense.js";
import { teach } from "./teach.js";

export function tryIt(box, place, signal) {
  const all = {
    sense: ["Show it", sense],
    ask: ["Ask", ask],
    teach: ["Teach", teach],
    feel: ["Feel", feel],
  };
  tabs("try", "Try it", all, box, place, signal);
}
