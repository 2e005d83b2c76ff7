// The members of the cluster.

import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { badge, table, title } from "./parts.js";

const code = (text) => (text ? h("code", null, text) : format.unknown);

const columns = [
  { heading: "Member", cell: (member) => [h("b.name", null, member.name || "Unnamed"), member.self && h("p.note", null, "Serves this page")] },
  { heading: "Role", cell: ({ leaving, coordinator }) =>
    (leaving ? badge("warning", "Leaving") : coordinator ? badge("good", "Coordinator") : badge("calm", "Member")) },
  { heading: "Address", cell: (member) => code(member.address) },
  { heading: "ID", class: "optional", cell: (member) => code(member.id) },
  { heading: "Build", class: "optional", cell: (member) => code(member.build) },
];

export class MembersView {
  title = "Members";
  #members = [];

  async load() {
    this.#members = await api.members();
  }

  render() {
    const alone = this.#members.every((member) => !member.id);
    return [
      title(this.title, h("span.quiet", null, alone ? "This member is in no cluster" : `${this.#members.length} in the cluster, the oldest first`)),
      table(columns, this.#members, (member) => member.id),
    ];
  }
}
