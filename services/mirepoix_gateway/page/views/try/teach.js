// Teaches the kitchen a dish of its own.

import { base64, call } from "../../core/api.js";
import { el, fill } from "../../core/dom.js";
import { state } from "../../core/state.js";
import { count, sentence } from "../../core/words.js";
import { camera, captureMissing } from "../../parts/capture.js";
import { button, dropZone, field, form, load, note } from "../../parts/controls.js";

export function teach(box, place, signal) {
  const { kitchen } = state;
  const [chosen, taught] = [el("p.chips", { role: "status" }), el("div.stack")];
  let photos = [];
  const choose = (files) => {
    photos = files;
    fill(
      chosen,
      photos.length && [
        el("b", `${count(photos.length, "photo")} chosen`),
        button("Clear", () => choose([])),
      ],
    );
  };

  /** A photo a call, as a phone's photos would soon pass the limit on one. */
  async function submit(given, node) {
    const name = given.get("name").trim();
    const faults = [];
    for (const photo of photos.length ? photos : [null]) {
      const data = photo && (await base64(photo));
      const { skipped } = await call("Classification.Teach", {
        kitchen,
        lessons: [{ name, photos: data ? [data] : [] }],
      });
      faults.push(
        ...skipped.map((each) =>
          note("warning", `${photo.name} was skipped. ${sentence(each.cause)}`),
        ),
      );
    }
    const learnt = note(
      "well",
      `Learnt “${name}” from ${photos.length > faults.length ? count(photos.length - faults.length, "photo") : "its name alone"}.`,
    );
    choose([]);
    node.reset();
    list();
    return [learnt, faults];
  }

  function row({ name, photos: stored }) {
    const forget = async () => {
      await call("Classification.ForgetTaught", { kitchen, names: [name] });
      await list();
    };
    const asking = button("Forget", () =>
      fill(
        actions,
        button("Yes, erase its photos", forget),
        button("Keep", () => fill(actions, asking)),
      ).firstChild.focus(),
    );
    const actions = el("div.row", asking);
    return el("li.split", el("div", el("b", name), el("p.quiet", count(stored, "photo"))), actions);
  }

  const list = () =>
    load(
      taught,
      async () => {
        const { labels } = await call("Classification.ListTaught", { kitchen }, signal);
        return (
          labels.length && [el("h2", "Taught so far"), el("ul.card.rows.plain", labels.map(row))]
        );
      },
      null,
    );

  const add = (files) => choose([...photos, ...files]);
  fill(
    box,
    form(
      "card",
      submit,
      field(
        "The dish’s name",
        el("input", { name: "name", required: true, maxlength: 128, autocomplete: "off" }),
      ),
      dropZone(
        "Add photos of it",
        "About five work well. A small copy of each is stored, until you forget the dish.",
        add,
        { accept: "image/*" },
      ),
      captureMissing() ?? camera((file) => add([file]), signal),
      chosen,
      el("button.primary", "Teach this dish"),
    ),
    taught,
  );
  list();
}
