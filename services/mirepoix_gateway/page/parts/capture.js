// The device's own camera and microphone. Each is on only while its control says so.

import { el, fill } from "../core/dom.js";
import { button, note } from "./controls.js";
import { icon } from "./icons.js";

const MAX_RECORDING_MS = 20_000;
const REFUSALS = {
  NotAllowedError: "the browser was not allowed to use the",
  NotFoundError: "this device has no",
  NotReadableError: "another program is using the",
};

/** Null if they can be used. */
export function captureMissing() {
  if (navigator.mediaDevices) return null;
  return note(
    "notice",
    "The browser offers the camera and microphone only over HTTPS, or on the server’s own machine. Files still work.",
  );
}

/** The stream, and a way to end it. It also ends with the view. */
async function open(device, constraints, signal) {
  const stream = await navigator.mediaDevices.getUserMedia(constraints).catch((error) => {
    throw new Error(`${REFUSALS[error.name] ?? "the browser cannot open the"} ${device}`);
  });
  const stop = () => stream.getTracks().forEach((track) => track.stop());
  if (signal.aborted) stop();
  signal.addEventListener("abort", stop);
  return { stream, stop };
}

export function camera(take, signal) {
  if (!navigator.mediaDevices) return null;
  const box = el("div.camera");
  const start = button([icon("camera"), "Use the camera"], async () => {
    const { stream, stop } = await open(
      "camera",
      { video: { facingMode: "environment", width: 1280 } },
      signal,
    );
    const video = Object.assign(el("video", { playsinline: true }), {
      muted: true,
      srcObject: stream,
    });
    const close = () => {
      stop();
      fill(box, start);
      start.focus();
    };
    const shutter = button(
      "Take the photo",
      async () => {
        const canvas = el("canvas", { width: video.videoWidth, height: video.videoHeight });
        canvas.getContext("2d").drawImage(video, 0, 0);
        close();
        const photo = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.9));
        take(new File([photo], "Camera photo", { type: photo.type }));
      },
      { class: "primary" },
    );
    await video.play();
    fill(box, video, el("div.row", shutter, button("Cancel", close)));
    video.play();
    shutter.focus();
  });
  return fill(box, start);
}

export function microphone(name, take, signal) {
  if (!navigator.mediaDevices) return null;
  let recorder = null;
  const show = () => {
    fill(control, icon("microphone"), recorder ? "Listening… tap to finish" : name);
    control.classList.toggle("recording", Boolean(recorder));
  };
  const control = button(null, async () => {
    if (recorder) return recorder.stop();
    // A browser's noise filter would take the sizzle and the alarm out.
    const audio = { noiseSuppression: false, echoCancellation: false };
    const { stream, stop } = await open("microphone", { audio }, signal);
    recorder = new MediaRecorder(stream);
    const limit = setTimeout(() => recorder?.stop(), MAX_RECORDING_MS);
    recorder.ondataavailable = ({ data }) => {
      clearTimeout(limit);
      stop();
      recorder = null;
      show();
      if (!signal.aborted) take(new File([data], "Recording", { type: data.type || "audio/webm" }));
    };
    recorder.start();
    show();
  });
  show();
  return control;
}
