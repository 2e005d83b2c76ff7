// One job: what is wrong with it, its graph, and its figures.

import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { href } from "../lib/route.js";
import { jobButtons } from "./actions.js";
import { cause, diagnosis } from "./diagnosis.js";
import { Graph } from "./graph.js";
import { History } from "./history.js";
import { Inspector } from "./inspector.js";
import { card, facts, statusBadge, title } from "./parts.js";

export class JobView {
  #job = null;
  #loads = 0;
  #graph = new Graph();
  #history = new History();
  #inspector = new Inspector();

  constructor(name) {
    this.title = name;
  }

  async load(parameters) {
    const turn = ++this.#loads;
    const [status] = await Promise.all([api.status(this.title), this.#history.load(this.title)]);
    if (turn < this.#loads && this.#job) return;
    this.#job = withRates(status);
    this.#inspector.load(this.#job, selection(this.#job, parameters));
  }

  render(parameters) {
    const job = this.#job;
    const selected = selection(job, parameters);
    const link = (parameters) => href(["jobs", job.name], parameters);
    // The next refresh reports a failure to reload, which is not the action's.
    const reload = () => this.load(parameters).catch(() => {});
    return [
      title(job.name, statusBadge(job), h("span.quiet", null, summary(job)), jobButtons(job, reload)),
      cause(job),
      diagnosis(job),
      tiles(job),
      h("div.job", null,
        this.#graph.render(job, selected, link),
        this.#inspector.render(job, selected, link),
        h("div.cards", null, this.#history.render(job))),
      h("div.cards", null, counters(job), details(job)),
    ];
  }
}

// Gives each stage and edge its own rates. They are unknown until there is a reading.
function withRates(status) {
  const { metrics, rates } = status;
  const measured = rates.over > 0;
  return {
    ...status,
    running: status.status === "running",
    rates: measured ? rates : {},
    stages: (metrics.stages ?? []).map((stage, i) => ({ ...stage, rates: (measured && rates.stages?.[i]) || {} })),
    edges: (metrics.edges ?? []).map((edge, i) => ({ ...edge, rate: measured ? rates.edges?.[i] : NaN })),
  };
}

function selection(job, parameters) {
  return job.edges.find(({ id }) => String(id) === parameters.get("edge")) ?? job.stages.find(({ name }) => name === parameters.get("stage"));
}

function summary({ guarantee, running, cause, metrics }) {
  const elapsed = format.duration(format.fromNanos(metrics.elapsed));
  return [guarantee, metrics.epoch > 0 && (running && !cause ? `running for ${elapsed}` : `last ran for ${elapsed}`)].filter(Boolean).join(" · ");
}

function tiles({ stages, rates, running, watermark, late, deadLetters, metrics }) {
  const total = (of) => (stages.length > 0 ? stages.reduce((sum, stage) => sum + of(stage), 0) : NaN);
  const pace = (rate) => (Number.isFinite(rate) ? `${format.rate(rate)}${running ? "" : " on average"}` : "");
  const lag = format.instant(metrics.at) - format.instant(watermark);
  const tile = (name, value, note, tone) =>
    h("div", { key: name, class: tone }, h("dt", null, name), h("dd", null, h("b", null, value), h("span.quiet", null, note)));
  return h("dl.card.tiles", null,
    tile("Read", format.count(total((stage) => (stage.source ? stage.itemsOut : 0))), pace(rates.in)),
    tile("Written", format.count(total((stage) => (stage.sink ? stage.itemsIn : 0))), pace(rates.out)),
    tile("Watermark", format.clock(format.instant(watermark)), running && lag >= 0 && `${format.duration(lag)} behind`),
    tile("Late items", format.count(late), "", late > 0 && "warning"),
    tile("Dead letters", format.count(deadLetters), "", deadLetters > 0 && "warning"));
}

function counters({ metrics }) {
  const all = Object.entries(metrics.counters ?? {});
  return all.length > 0 && card("Counters", facts(all.map(([name, value]) => [name, format.count(value)])));
}

function details({ definition, epoch, members, weaker, leftOut }) {
  return card("Execution", facts([
    ["Definition", definition],
    ["Epoch", format.count(epoch)],
    members?.length > 0 && ["Runs on", h("a", { href: href(["members"]) }, format.plural(members.length, "member"))],
    ...Object.entries(weaker ?? {}).map(([stage, guarantee]) => [`${stage} gives only`, guarantee]),
    ...Object.entries(leftOut ?? {}).map(([member, reason]) => [`Member ${member} is left out`, reason]),
  ]));
}
