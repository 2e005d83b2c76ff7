// The entries of a map: those that satisfy a predicate, or the one with a key.
// They are read when asked for and then hold still, as a query may scan the whole map.

import * as api from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { isJSON, showJSON } from "../lib/json.js";
import { href } from "../lib/route.js";
import { button, card, empty, facts, failure, loading, onSubmit, table, title } from "./parts.js";

const limits = [100, 1000];

// How many characters of a value are shown in the table, and in colour on its own.
const longestInTable = 600;
const longestInColour = 50_000;

const byKey = new Intl.Collator(undefined, { numeric: true }).compare;

export class MapView {
  #size = NaN;
  #search = null; // {parameters, shown}, where shown describes the result once there is one

  constructor(name) {
    this.title = name;
  }

  async load(parameters) {
    if (this.#search?.parameters !== String(parameters)) this.#find(parameters);
    this.#size = (await api.maps()).find(({ name }) => name === this.title)?.entries ?? 0;
  }

  async #find(parameters) {
    const search = (this.#search = { parameters: String(parameters) });
    const key = parameters.get("key");
    redraw();
    try {
      search.shown = key === null
        ? this.#entries(await api.query(this.title, parameters.get("where") ?? "", limitOf(parameters)), parameters)
        : entry(await api.entry(this.title, isJSON(key) ? key : JSON.stringify(key), parameters.get("keyType") ?? ""));
    } catch (error) {
      search.shown = failure(error);
    }
    redraw();
  }

  #href(parameters) {
    return href(["maps", this.title], parameters);
  }

  #go(parameters) {
    const link = this.#href(parameters);
    if (link === location.hash) this.#find(new URLSearchParams(this.#search.parameters));
    else location.hash = link;
  }

  render(parameters) {
    const form = (name, label, placeholder, verb) =>
      h("form.search", { key: name, role: "search", onsubmit: onSubmit((fields) => this.#go(fields)) },
        h("label", null, label, h("input", { name, placeholder, value: parameters.get(name), autocomplete: "off", spellcheck: "false" })),
        button(verb, { type: "submit" }));
    return [
      title(this.title, h("span.quiet", null, format.plural(this.#size, "entry", "entries"))),
      h("div.card.searches", null,
        form("where", "Entries where", "price > 100 AND name LIKE 'A%'", "Query"),
        form("key", "Entry with the key", "Text or JSON", "Get")),
      this.#search.shown ?? loading(),
    ];
  }

  #entries({ entries, more }, parameters) {
    const where = parameters.get("where");
    if (!entries?.length) return empty(where ? "No entry satisfies the predicate." : "The map has no entries.");
    const columns = [
      { heading: "Key", cell: ({ key, keyType = null }) => h("a", { href: this.#href({ key, keyType }) }, showJSON(key)) },
      { heading: "Value", cell: ({ value }) => showJSON(value.length > longestInTable ? `${value.slice(0, longestInTable)}…` : value) },
    ];
    const limit = limits.find((limit) => limit > limitOf(parameters));
    return [
      h("p.quiet", { role: "status" },
        `${format.plural(entries.length, "entry", "entries")}, as of ${format.clock(Date.now())}. `,
        more && ["There are more. ", limit && h("a", { href: this.#href({ where, limit }) }, `Show up to ${format.count(limit)}`)]),
      table(columns, entries.toSorted((a, b) => byKey(a.key, b.key)), ({ key, keyType }) => `${keyType} ${key}`),
    ];
  }
}

const limitOf = (parameters) => limits.find((limit) => String(limit) === parameters.get("limit")) ?? limits[0];

const entry = ({ key, keyType, value, valueType }) => [
  card("Entry", facts([["Key", showJSON(key)], ["Key's type", keyType], ["Value's type", valueType]])),
  card("Value", value.length > longestInColour ? h("code", null, value) : showJSON(value, { indented: true })),
];
