// A chart of figures over time. The pointer or the arrow keys read off a moment.

import { h, redraw } from "../lib/dom.js";
import * as format from "../lib/format.js";

// The plot is drawn in a square of this size and stretched, while its labels are HTML and are not.
const size = 1000;
const shortestSpan = 60_000;

/** Ceilings for an axis, whose halves are round too. */
export const ceilings = {
  decimal: (peak) => roundUp(Math.max(peak, 2)),
  duration(ms) {
    const unit = [86_400_000, 3_600_000, 60_000, 1].find((unit) => ms > unit || unit === 1);
    return unit * roundUp(Math.max(ms / unit, 1));
  },
};

function roundUp(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return power * [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].find((step) => step * power >= n);
}

export class Chart {
  #moment = null; // the time being read off, or null for the latest

  /** `series` are {name, of}, where `of` gives a point's value, or NaN for a gap. */
  constructor({ title, series, label, ceiling, empty }) {
    Object.assign(this, { title, series, label, ceiling, empty });
  }

  /** `points` are in order, and each has its time as `at`. `footer` goes below the chart. */
  render(points, footer) {
    const values = points.flatMap((point) => this.series.map(({ of }) => of(point))).filter(Number.isFinite);
    const shown = this.#moment === null ? points.at(-1) : nearest(points, this.#moment);
    return h("section.card.chart", { key: this.title, "aria-label": this.title },
      h("header", null,
        h("h2", null, this.title),
        values.length > 0 && h("p.legend", null,
          this.#moment !== null && h("span.quiet", null, format.clock(shown.at)),
          this.series.map(({ name, of }, i) =>
            h("span", { key: name }, h(`i.swatch.series-${i}`), `${name} `, h("b", null, this.label(of(shown))))))),
      values.length > 0 ? this.#plot(points, shown, this.ceiling(Math.max(...values))) : h("p.empty", null, this.empty),
      footer);
  }

  #plot(points, shown, top) {
    const end = points.at(-1).at;
    const span = Math.max(shortestSpan, end - points[0].at);
    const x = (point) => Math.round(size * (1 - (end - point.at) / span));
    const y = (value) => Math.round(size * (1 - Math.max(0, value) / top));
    const read = (moment) => {
      this.#moment = moment;
      redraw();
    };
    const onpointermove = ({ currentTarget, clientX }) => {
      const { right, width } = currentTarget.getBoundingClientRect();
      read(end - (span * (right - clientX)) / width);
    };
    const onkeydown = ({ key }) => {
      const neighbour = points[points.indexOf(shown) + { ArrowLeft: -1, ArrowRight: 1 }[key]];
      if (neighbour) read(neighbour.at);
    };
    return h("div.axes", null,
      h("div.y-axis", { "aria-hidden": "true" }, [top, top / 2, 0].map((value) => h("span", null, this.label(value)))),
      h("div.plot", {
        tabindex: 0, role: "img", "aria-label": `${this.title} over the last ${format.duration(span)}`,
        onpointermove, onkeydown, onpointerleave: () => read(null), onblur: () => read(null),
      },
        h("svg", { viewBox: `0 0 ${size} ${size}`, preserveAspectRatio: "none" },
          h("path.grid", { d: [0, size / 2, size].map((y) => `M0 ${y}H${size}`).join("") }),
          this.series.map(({ name, of }, i) => {
            const runs = unbroken(points, of).map((run) => run.map((point) => [x(point), y(of(point))]));
            return h(`g.series-${i}`, { key: name },
              h("path.area", { d: runs.map((run) => `M${run[0][0]} ${size}L${run.join(" ")}V${size}Z`).join("") }),
              h("path.line", { d: runs.map((run) => `M${run[0]}L${run.join(" ")}`).join("") }));
          }),
          this.#moment !== null && h("path.cursor", { d: `M${x(shown)} 0V${size}` }))),
      h("div.x-axis", { "aria-hidden": "true" }, [end - span, end].map((at) => h("span", null, format.clock(at)))));
  }
}

const nearest = (points, moment) =>
  points.reduce((best, point) => (Math.abs(point.at - moment) < Math.abs(best.at - moment) ? point : best), points[0]);

// Splits the points where they have no value, as while a job is suspended.
function unbroken(points, of) {
  const runs = [[]];
  for (const point of points) {
    if (Number.isFinite(of(point))) runs.at(-1).push(point);
    else runs.push([]);
  }
  return runs.filter((run) => run.length > 0);
}
