// What several views are made of.

import { h } from "../lib/dom.js";

/** Makes a sentence of an error's message. */
export const sentence = (message) => message.charAt(0).toUpperCase() + message.slice(1) + (/[.?]$/.test(message) ? "" : ".");

export const loading = () => h("p.empty.loading", { role: "status" }, "Loading…");

export const empty = (...words) => h("p.card.empty", null, words);

export const title = (text, ...rest) => h("div.title", null, h("h1.name", null, text), rest);

/** `tone` is "calm", "good", "warning" or "bad". */
export const badge = (tone, text) => h("span.badge", { class: tone }, text);

export const notice = (tone, headline, ...details) => h("div.notice", { class: tone }, h("p.headline", null, headline), details);

/** Shows the error of something that the user has asked for, if there is one. */
export const failure = (error) => error && h("p.notice.bad", { role: "alert" }, sentence(error.message));

export const card = (heading, ...body) =>
  h("section.card", { key: heading, "aria-label": heading }, h("header", null, h("h2", null, heading)), body);

/** `pairs` are [name, value]. Those that are not arrays are left out. */
export const facts = (pairs) =>
  h("dl.facts", null, pairs.filter(Array.isArray).map(([name, value]) =>
    h("div", { key: name }, h("dt", null, name), h("dd", null, value))));

/** `columns` are {heading, cell, class}, and `key` identifies a row. */
export const table = (columns, rows, key) =>
  h("div.card.table", null, h("table", null,
    h("thead", null, h("tr", null, columns.map((column) => h("th", { scope: "col", class: column.class }, column.heading)))),
    h("tbody", null, rows.map((row) =>
      h("tr", { key: key(row) }, columns.map((column) => h("td", { class: column.class }, column.cell(row))))))));

/** Makes a form's onsubmit from a function of its fields. */
export const onSubmit = (handle) => (event) => {
  event.preventDefault();
  handle(Object.fromEntries(new FormData(event.target)));
};

/** A button that stays focusable while it is disabled, so that using it does not lose the keyboard's place. */
export const button = (label, { disabled, onclick, ...attrs }) =>
  h("button", { type: "button", "aria-disabled": disabled && "true", onclick: disabled ? null : onclick, ...attrs }, label);

export function statusBadge({ status, cause }) {
  if (status === "running") return cause ? badge("warning", "Retrying") : badge("good", "Running");
  if (status === "suspended") return cause ? badge("bad", "Failed") : badge("warning", "Suspended");
  return badge("calm", status.charAt(0).toUpperCase() + status.slice(1));
}
