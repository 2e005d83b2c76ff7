// Asks before something is done, and stays open to show its error if it fails.

import { h, redraw } from "../lib/dom.js";
import { button, failure, onSubmit } from "./parts.js";

const doneShownFor = 4000;

let asking = null;
let lastDone = null; // what has just succeeded

/** `perform` gets the values of the inputs in `body`, and returns a promise. `verb` labels its button, and `done` tells of its success. */
export function ask({ question, body, verb, done, danger = false, perform }) {
  asking = { question, body, verb, done, danger, perform, busy: false, error: null };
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
    announce(asked);
  } catch (error) {
    asked.error = error;
    asking ??= asked; // it was dismissed while it waited, and comes back with the bad news
  }
  asked.busy = false;
  redraw();
}

function announce(asked) {
  lastDone = asked;
  setTimeout(() => {
    if (lastDone === asked) lastDone = null;
    redraw();
  }, doneShownFor);
}

export const announcement = () => h("div.done", { role: "status" }, lastDone && h("p.notice.good", null, lastDone.done));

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
