// Signing in with a token, which this browser then keeps.

import { call, token } from "../core/api.js";
import { el, fill } from "../core/dom.js";
import { useToken } from "../core/link.js";
import { state } from "../core/state.js";
import { sentence } from "../core/words.js";
import { field, form, note } from "../parts/controls.js";

export function signIn(box) {
  const submit = async (given) => {
    const secret = given.get("token").trim();
    if (!/^[!-~]+$/.test(secret)) throw new Error("that is not a token");
    token.set(secret);
    await call("Gateway.ListKitchenSummaries", { page_size: 1 }).catch((error) => {
      token.set(null);
      throw error;
    });
    useToken(secret);
  };
  fill(
    box,
    form(
      "card.sign-in",
      submit,
      el("h1", "Sign in"),
      token.get() && note("warning", sentence(state.trouble)),
      field(
        "Token",
        el("input", {
          name: "token",
          type: "password",
          required: true,
          autocomplete: "current-password",
        }),
      ),
      el("button.primary", "Sign in"),
      el("p.quiet", "To make one for this screen, run this on the server:"),
      el("code", "mirepoix tokens create tablet --right read --right send"),
    ),
  );
}
