// What is wrong with a job, in words: the cause of its failure, and what its windows and its input are waiting for.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { notice } from "./parts.js";

// The API's sentences have names in quotes, and times in full.
const quoted = String.raw`"(?:[^"\\]|\\.)*"`;
const nameOrTime = new RegExp(String.raw`(${quoted}|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC)`);
const firstClause = new RegExp(String.raw`^((?:${quoted}|[^"])*?): (.*)$`, "s");

// Sets a sentence with its names in bold, and its times as short as the page's others.
const typeset = (sentence) =>
  sentence.split(nameOrTime).map((part, i) => {
    if (i % 2 === 0) return part;
    if (part.startsWith('"')) return h("b.name", null, part.slice(1, -1).replace(/\\(["\\])/g, "$1"));
    return `${format.clock(format.instant(part.replace(" UTC", "Z").replace(" ", "T")))} UTC`;
  });

// A sentence's first clause is the answer, and the rest its evidence.
function divide(sentence) {
  const [, answer, evidence] = sentence.match(firstClause) ?? [];
  return answer ? [`${answer}.`, evidence.charAt(0).toUpperCase() + evidence.slice(1)] : [sentence];
}

/** The answer in one of the API's sentences, without its evidence. */
export const inBrief = (sentence) => typeset(divide(sentence)[0]);

export function diagnosis({ diagnosis: { holdback, stalled, bottleneck, bottleneckStage } }) {
  // A bottleneck comes first only while the windows are not stalled.
  const [first, ...rest] = (bottleneckStage && !stalled ? [bottleneck, holdback] : [holdback, bottleneck]).filter(Boolean);
  if (!first) return null;
  const [answer, ...evidence] = divide(first);
  return h("section.diagnosis", { "aria-label": "Diagnosis" },
    notice(stalled ? "warning" : "calm", typeset(answer), [...evidence, ...rest].map((line) => h("p.quiet", null, typeset(line)))));
}

/** Reports whether the diagnosis blames a source for stopping event time. */
export const holdsTimeBack = ({ diagnosis }, stage) => diagnosis.stalled && diagnosis.holdbackSource === stage.name;

export function cause({ cause, failedStage, running }) {
  const where = failedStage ? [" in ", h("b.name", null, failedStage)] : "";
  const then = running ? ", and will be retried." : ", and is suspended until it is resumed.";
  return cause && h("section.cause", { "aria-label": "The cause of the failure" },
    notice("bad", ["The job has failed", where, then], h("pre", { tabindex: 0 }, cause)));
}
