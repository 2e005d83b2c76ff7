// A job's live graph. Stages and the labels of edges are links, laid over a drawing of the edges.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { layOut } from "../lib/layout.js";
import { holdsTimeBack } from "./diagnosis.js";

// The layout's unit is a pixel at this font size. The graph is placed in ems, so it shrinks with its font to fit its card.
const fontSize = 14;
const em = (length) => `${length / fontSize}em`;

const stageSize = { width: 228, height: 58 };

/** The ways in which a stage spends its time. */
export const activities = [
  { field: "busy", label: "Busy" },
  { field: "backPressured", label: "Back-pressured" },
  { field: "idle", label: "Idle" },
];

/** A bar of the shares of a stage's time. */
export const timeBar = (rates) =>
  h("span.time-bar", null, activities.map(({ field }) => h("i", { class: field, style: { "flex-grow": (rates[field] ?? 0).toFixed(3) } })));

// A fused edge is only a function call, so its line is solid and its label does not name it.
const fused = (edge) => edge.routing.startsWith("fused");
const captionOf = (edge) => (edge.routing.includes("dead letters") ? "dead letters" : fused(edge) ? "" : edge.routing.split(",")[0]);

const placed = ({ x, y, width, height }) => ({ left: em(x - width / 2), top: em(y - height / 2), width: em(width), height: em(height) });

export class Graph {
  #shape = null;
  #layout = null;

  /** `selected` is one of the job's stages or edges, and `link` gives the link that selects one. */
  render(job, selected, link) {
    const layout = this.#layOut(job);
    return h("section.card.graph", { "aria-label": "Graph", style: { "--ems": layout.width / fontSize } },
      h("header", null,
        h("h2", null, "Graph ", job.stages.length > 0 && h("span.quiet", null, job.running ? "Click an edge to see its items" : "Averages over the last execution")),
        h("p.legend", null, activities.map(({ field, label }) => h("span", null, h("i.swatch", { class: field }), label)))),
      job.stages.length > 0 ? drawing(job, layout, selected, link) : h("p.empty", null, "The graph appears when the job runs."));
  }

  #layOut({ stages, edges }) {
    const nodes = stages.map(({ name }) => ({ id: name, ...stageSize }));
    const links = edges.map((edge) => ({ from: edge.from, to: edge.to, width: 66 + 6 * captionOf(edge).length, height: 18 }));
    const shape = JSON.stringify([nodes, links]);
    if (shape !== this.#shape) [this.#shape, this.#layout] = [shape, layOut(nodes, links)];
    return this.#layout;
  }
}

function drawing(job, { width, height, nodes, edges }, selected, link) {
  const linkTo = (part, parameters) => (part === selected ? { href: link(), "aria-current": "true" } : { href: link(parameters) });
  const labelsFrom = (stage) => job.edges.map((edge, i) =>
    edge.from === stage.name && edgeLabel(edge, { ...linkTo(edge, { edge: edge.id }), style: placed(edges[i].label) }));
  const centre = (viewport) => (viewport.scrollLeft = (nodes[0].x / width) * viewport.scrollWidth - viewport.clientWidth / 2);
  return h("div.viewport", { created: centre },
    h("div.canvas", { style: { width: em(width), height: em(height) } },
      h("svg", { viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" }, job.edges.map((edge, i) =>
        h("a.wire", { key: edge.id, tabindex: -1, class: !fused(edge) && "exchange", ...linkTo(edge, { edge: edge.id }) },
          h("path.reach", { d: edges[i].path }),
          h("path.line", { d: edges[i].path }),
          h("path.arrow", { d: `M${edges[i].end.x} ${edges[i].end.y}l-3.5 -6h7z` })))),
      // The keyboard reaches each stage, and then the edges that leave it.
      job.stages.map((stage, i) => [
        stageBox(job, stage, { ...linkTo(stage, { stage: stage.name }), style: placed(nodes[i]) }),
        labelsFrom(stage),
      ])));
}

const edgeLabel = (edge, attrs) =>
  h("a.edge", { key: `edge ${edge.id}`, title: `${edge.from} → ${edge.to}`, "aria-label": `Items from ${edge.from} to ${edge.to}`, ...attrs },
    h("span", null, captionOf(edge) && `${captionOf(edge)} · `, format.rate(edge.rate)));

function flagOf(job, stage) {
  if (stage.name === job.failedStage) return { tone: "bad", text: "failed" };
  if (holdsTimeBack(job, stage)) return { tone: "warning", text: "holds time back" };
  if (stage.name === job.diagnosis.bottleneckStage) return { tone: "warning", text: "bottleneck" };
  if (job.running && !job.cause && stage.running === 0) return { tone: "calm", text: "finished" };
  if (stage.total > 0) return { tone: "calm", text: `${format.percent(stage.done / stage.total)} read` };
  return null;
}

function stageBox(job, stage, attrs) {
  const flag = flagOf(job, stage);
  return h("a.stage", { key: `stage ${stage.name}`, title: stage.name, class: flag?.tone, ...attrs },
    h("span.row", null, h("b.name", null, stage.name), h("span.rate", null, format.rate(stage.source ? stage.rates.out : stage.rates.in))),
    timeBar(stage.rates),
    h("span.row.shares", null, activities.map(({ field, label }) => h("span", null, `${label} ${format.percent(stage.rates[field])}`))),
    flag && h("span.flag", null, flag.text));
}
