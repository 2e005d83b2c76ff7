// Asks before something is done, and stays open to show its error if it fails.

import { h, redraw } from "../lib/dom.js";
import { button, failure, onSubmit } from "./parts.js";

let asking = null;

/** `perform` gets the values of the inputs in `body`, and returns a promise. `verb` labels its button. */
export function ask({ question, body, verb, danger = false, perform }) {
  asking = { question, body, verb, danger, perform, busy: false, error: null };
  redraw();
}

// Closing the element, rather than removing it, gives the focus back to the button that opened it.
export const dismissDialog = () => document.querySelector("dialog")?.close();

async function confirm(fields) {
  const asked = asking;
  if (asked.busy) return;
  Object.assign(asked, { busy: true, error: null });
  redraw();
  try {
    await asked.perform(fields);
    if (asking === asked) dismissDialog();
  } catch (error) {
    asked.error = error;
    asking ??= asked; // it was dismissed while it waited, and comes back with the bad news
  }
  asked.busy = false;
  redraw();
}

function onclose() {
  asking = null;
  redraw();
}

export function dialog() {
  if (!asking) return null;
  const { question, body, verb, danger, busy, error } = asking;
  return h("dialog", { "aria-labelledby": "question", created: (element) => element.showModal(), onclose },
    h("form.stack", { onsubmit: onSubmit(confirm) },
      h("h2.name", { id: "question" }, question),
      body,
      failure(error),
      h("div.buttons", null,
        button(busy ? "Hide" : "Go back", { onclick: dismissDialog }),
        button(busy ? "Working…" : verb, { type: "submit", class: danger ? "primary danger" : "primary", disabled: busy }))));
}
