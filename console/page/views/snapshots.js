// The exported snapshots.

import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask } from "./dialog.js";
import { button, empty, table, title } from "./parts.js";

export class SnapshotsView {
  title = "Exported snapshots";
  #snapshots = [];

  async load() {
    this.#snapshots = await api.snapshots();
  }

  #delete(name) {
    ask({
      question: `Delete the snapshot “${name}”?`,
      body: h("p", null, "No job can start from it afterwards. Those that were started from it have their own copy."),
      verb: "Delete",
      done: "The snapshot is deleted.",
      danger: true,
      perform: () => api.deleteSnapshot(name).then(() => this.load()),
    });
  }

  render() {
    const columns = [
      { heading: "Snapshot", cell: ({ name }) => h("b.name", null, name) },
      { heading: "", class: "number", cell: ({ name }) =>
        button("Delete…", { class: "small danger", "aria-label": `Delete ${name}`, onclick: () => this.#delete(name) }) },
    ];
    return [
      title(this.title),
      this.#snapshots.length > 0
        ? table(columns, this.#snapshots, ({ name }) => name)
        : empty("There are no exported snapshots to show. Export one on a job's page, to start another job from its state."),
    ];
  }
}
