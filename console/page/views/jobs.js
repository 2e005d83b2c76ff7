// The list of jobs, with what is wrong with each.

import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { href } from "../lib/route.js";
import { inBrief } from "./diagnosis.js";
import { empty, statusBadge, table, title } from "./parts.js";

// Rates and a diagnosis take a request for each job, so only so many of the running ones get them.
const mostInDetail = 20;

const order = ["running", "suspended", "completed", "cancelled"];

function trouble({ cause, diagnosis }) {
  if (cause) return h("p.note.bad", null, cause.split("\n")[0]);
  return diagnosis?.stalled && h("p.note.warning", null, inBrief(diagnosis.holdback));
}

const columns = [
  { heading: "Job", cell: (job) => [h("a.name", { href: href(["jobs", job.name]) }, h("b", null, job.name)), trouble(job)] },
  { heading: "Status", cell: statusBadge },
  { heading: "Read", class: "number", cell: (job) => format.rate(job.rates?.in) },
  { heading: "Written", class: "number optional", cell: (job) => format.rate(job.rates?.out) },
  { heading: "Watermark", class: "number optional", cell: (job) => format.clock(format.instant(job.watermark)) },
  { heading: "Late", class: "number optional", cell: (job) => format.count(job.late) },
  { heading: "Dead letters", class: "number optional", cell: (job) => format.count(job.deadLetters) },
  { heading: "Last snapshot", class: "number optional", cell: (job) => format.clock(format.instant(job.snapshots.at)) },
];

export class JobsView {
  title = "Jobs";
  #jobs = [];

  async load() {
    const jobs = (await api.jobs()).sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
    const detailed = (job, i) => (job.status === "running" && i < mostInDetail ? api.status(job.name).catch(() => job) : job);
    this.#jobs = await Promise.all(jobs.map(detailed));
  }

  render() {
    return [
      title(this.title),
      this.#jobs.length > 0
        ? table(columns, this.#jobs, (job) => job.name)
        : empty("There are no jobs to show. One appears here when it is submitted, by ", h("code", null, "Member.Submit"),
          " or the command's ", h("code", null, "submit"), "."),
    ];
  }
}
