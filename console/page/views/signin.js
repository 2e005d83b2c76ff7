// Asks for a name and a password, or a token.

import * as api from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { button, failure, onSubmit } from "./parts.js";

const focus = (input) => input.focus();

const field = (label, name, attrs) =>
  h("label", { key: name }, label, h("input", { name, required: true, autocapitalize: "none", spellcheck: "false", ...attrs }));

export class SignIn {
  #byToken = false;
  #busy = false;
  #error = null;

  constructor(done) {
    this.done = done;
  }

  async #submit(fields) {
    if (this.#busy) return;
    [this.#busy, this.#error] = [true, null];
    redraw();
    try {
      await api.signIn(fields);
      this.done();
    } catch (error) {
      this.#error = error;
    }
    this.#busy = false;
    redraw();
  }

  #switch() {
    [this.#byToken, this.#error] = [!this.#byToken, null];
    redraw();
  }

  render() {
    return h("form.card.stack.sign-in", { onsubmit: onSubmit((fields) => this.#submit(fields)) },
      h("h1", null, "Sign in"),
      this.#byToken
        ? field("Token", "token", { type: "password", autocomplete: "off", created: focus })
        : [
          field("Name", "name", { autocomplete: "username", created: focus }),
          field("Password", "password", { type: "password", autocomplete: "current-password" }),
        ],
      h("label.check", null, h("input", { type: "checkbox", name: "keep" }), "Stay signed in when this tab is reloaded"),
      failure(this.#error),
      h("div.buttons", null,
        button("Sign in", { type: "submit", class: "primary", disabled: this.#busy }),
        button(this.#byToken ? "Use a password" : "Use a token", { onclick: () => this.#switch() })));
  }
}
