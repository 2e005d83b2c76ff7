// The details of the selected stage, or a sample of the items on the selected edge.
// A sample holds still until another is asked for, so that it can be read and copied.

import * as api from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { showJSON } from "../lib/json.js";
import { activities, timeBar } from "./graph.js";
import { button, facts, failure, loading } from "./parts.js";

// Each request adds a few items of one batch to those that the job keeps.
const rounds = 4;

const isEdge = (part) => part !== undefined && "from" in part;
const maySample = (job) => job.may?.includes("sample");
const name = (text) => h("span.name", null, text);

export class Inspector {
  #sample = null; // {edge, items, error, busy}

  /** Samples an edge that has just been selected, and tries again for as long as it has had no items. */
  load(job, selected) {
    if (!isEdge(selected) || !maySample(job)) {
      this.#sample = null;
    } else if (this.#sample?.edge !== selected.id) {
      this.#sample = { edge: selected.id };
      this.#take(job);
    } else if (job.running && !this.#sample.busy && this.#sample.items?.length === 0) {
      this.#take(job);
    }
  }

  async #take(job) {
    const sample = Object.assign(this.#sample, { busy: true });
    redraw();
    try {
      for (let round = 0; round < rounds && sample === this.#sample; round++) {
        const items = await api.samples(job.name, sample.edge);
        Object.assign(sample, { items: items.toReversed(), error: null });
        redraw();
      }
    } catch (error) {
      sample.error = error;
    }
    sample.busy = false;
    redraw();
  }

  render(job, selected, link) {
    if (!selected) return null;
    const close = () => {
      document.querySelector(".canvas > [aria-current]")?.focus({ preventScroll: true });
      location.hash = link();
    };
    const edge = isEdge(selected);
    return h("section.card.inspector", {
      key: edge ? `edge ${selected.id}` : `stage ${selected.name}`,
      tabindex: -1,
      "aria-labelledby": "inspected",
      created: (element) => element.focus({ preventScroll: true }),
      onkeydown: ({ key }) => void (key === "Escape" && close()),
    },
      h("header", null,
        h("h2", { id: "inspected" }, edge ? [name(selected.from), " → ", name(selected.to)] : name(selected.name)),
        button("Close", { class: "small", onclick: close })),
      edge ? this.#edge(job, selected) : stageDetails(selected));
  }

  #edge(job, edge) {
    const { items, error, busy } = this.#sample?.edge === edge.id ? this.#sample : {};
    const figures = facts([["Routing", edge.routing], ["Items", withRate(edge.items, edge.rate)]]);
    if (!maySample(job)) return [figures, h("p.empty", null, "You do not have the permission to see this job's items.")];
    const none = job.running ? "Waiting for an item to pass…" : "The job is not running, so no item passes.";
    return [
      figures,
      (items?.length > 0 || error) && h("div.sampling", null,
        h("span.quiet", null, items?.length > 0 && `${format.plural(items.length, "item")}, the latest first`),
        button("Sample again", { class: "small", disabled: busy, onclick: () => this.#take(job) })),
      error ? failure(error)
        : !items ? loading()
        : items.length === 0 ? h("p.empty", null, none)
        : h("ol.samples", { tabindex: 0, "aria-label": "Items" }, items.map(sampled)),
    ];
  }
}

const withRate = (count, rate) => [format.count(count), h("span.quiet", null, ` · ${format.rate(rate)}`)];

function sampled({ item, eventTime, taken }) {
  const time = (text) => format.clock(format.instant(text), { millis: true });
  return h("li", { key: `${taken} ${item}` }, showJSON(item), h("p.quiet", null, `Passed at ${time(taken)}`, eventTime && ` · event time ${time(eventTime)}`));
}

const stageDetails = (stage) => [
  timeBar(stage.rates),
  facts([
    ...activities.map(({ field, label }) => [label, format.percent(stage.rates[field])]),
    !stage.source && ["Items in", withRate(stage.itemsIn, stage.rates.in)],
    !stage.sink && ["Items out", withRate(stage.itemsOut, stage.rates.out)],
    stage.source && ["Input", stage.total > 0 ? `${format.percent(stage.done / stage.total)} read` : stage.bounded ? "Bounded" : "A stream"],
    stage.watermark && ["Watermark", format.clock(format.instant(stage.watermark), { millis: true })],
    ["Late items", format.count(stage.late)],
    ["Dead letters", format.count(stage.deadLetters)],
    ["Processors running", `${stage.running} of ${stage.processors}`],
  ]),
];
