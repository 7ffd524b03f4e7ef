// The alarm's sound. It loops in the audio thread, so a hidden tab's slowed timers cannot stop it.

import { update } from "../core/state.js";

// Each note is a start, a length and a pitch. Neither tune has a smoke alarm's pitch or rhythm,
// as the kitchen's microphone listens for that.
const TUNES = {
  critical: {
    seconds: 1.2,
    notes: [
      [0, 0.3, 784],
      [0.3, 0.3, 523],
      [0.6, 0.3, 784],
      [0.9, 0.3, 523],
    ],
  },
  warning: {
    seconds: 3,
    notes: [
      [0, 0.35, 659],
      [0.35, 0.6, 523],
    ],
  },
};

const context = new AudioContext();
let playing = { tune: null, source: null };

// Or an iPad's mute switch would silence it.
if (navigator.audioSession) navigator.audioSession.type = "playback";
context.onstatechange = () => update({ soundAllowed: context.state === "running" });
context.onstatechange();
for (const name of ["click", "keydown", "visibilitychange"]) {
  document.addEventListener(name, () => context.resume());
}

/** "critical", "warning", or null for silence. */
export function sound(tune) {
  if (tune === playing.tune) return;
  playing.source?.stop();
  playing = { tune, source: tune && play(tune, true) };
}

export const testSound = () => play("critical", false);

function play(tune, loop) {
  const source = new AudioBufferSourceNode(context, { buffer: rendered(TUNES[tune]), loop });
  source.connect(context.destination);
  source.start();
  return source;
}

function rendered({ seconds, notes }) {
  const rate = context.sampleRate;
  const buffer = context.createBuffer(1, seconds * rate, rate);
  const samples = buffer.getChannelData(0);
  for (const [start, length, pitch] of notes) {
    for (let at = 0; at < length * rate; at++) {
      const phase = (2 * Math.PI * pitch * at) / rate;
      const swell = Math.min(1, at / (0.01 * rate)) * Math.sqrt(1 - at / (length * rate));
      // The overtone carries from a small speaker.
      samples[Math.floor(start * rate) + at] =
        swell * (0.7 * Math.sin(phase) + 0.3 * Math.sin(2 * phase));
    }
  }
  return buffer;
}
