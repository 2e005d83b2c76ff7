// The maps of the grid.

import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { href } from "../lib/route.js";
import { empty, table, title } from "./parts.js";

const columns = [
  { heading: "Map", cell: ({ name }) => h("a.name", { href: href(["maps", name]) }, h("b", null, name)) },
  { heading: "Entries", class: "number", cell: ({ entries }) => format.count(entries) },
];

export class MapsView {
  title = "Maps";
  #maps = [];

  async load() {
    this.#maps = await api.maps();
  }

  render() {
    return [
      title(this.title),
      this.#maps.length > 0
        ? table(columns, this.#maps, ({ name }) => name)
        : empty("There are no maps to show. One appears here when it has an entry."),
    ];
  }
}
