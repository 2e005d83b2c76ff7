// A job's history, and the charts of it.

import * as api from "../lib/api.js";
import * as format from "../lib/format.js";
import { Chart, ceilings } from "./chart.js";
import { facts } from "./parts.js";

// How far back the charts go.
const span = 10 * 60_000;

const whileRunning = (of) => (point) => (point.status === "running" ? of(point) : NaN);

export class History {
  #points = [];

  #throughput = new Chart({
    title: "Throughput",
    series: [{ name: "Read", of: (point) => point.in }, { name: "Written", of: (point) => point.out }],
    label: format.rate,
    ceiling: ceilings.decimal,
    empty: "There is no reading yet.",
  });

  #lag = new Chart({
    title: "Watermark lag",
    series: [{ name: "Behind the clock", of: whileRunning((point) => (point.watermark ? format.fromNanos(point.lag ?? 0) : NaN)) }],
    label: format.duration,
    ceiling: ceilings.duration,
    empty: "No watermark has reached the sinks.",
  });

  #snapshots = new Chart({
    title: "Snapshots",
    series: [{ name: "Size", of: ({ snapshots }) => (snapshots.at ? snapshots.bytes : NaN) }],
    label: format.bytes,
    ceiling: ceilings.decimal,
    empty: "No snapshot has been seen yet.",
  });

  /** Fetches the points that are new. */
  async load(job) {
    const fetched = (await api.history(job, this.#points.at(-1)?.stamp))
      .map((point) => ({ ...point, stamp: point.at, at: format.instant(point.at) }));
    // Another load may have finished meanwhile.
    const points = [...this.#points, ...fetched.filter(({ at }) => !(at <= this.#points.at(-1)?.at))];
    this.#points = points.filter(({ at }) => at >= points.at(-1).at - span);
  }

  render({ snapshots, guarantee }) {
    const last = snapshots.at && [
      ["Duration", format.duration(format.fromNanos(snapshots.duration))],
      ["Longest pause", format.duration(format.fromNanos(snapshots.pause))],
      ["Last taken", format.clock(format.instant(snapshots.at))],
    ];
    return [
      this.#throughput.render(this.#points),
      this.#lag.render(this.#points),
      guarantee !== "no guarantee" && this.#snapshots.render(this.#points,
        facts([...(last || []), ["Committed", format.count(snapshots.count)]])),
    ];
  }
}
