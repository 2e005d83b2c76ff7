// The buttons that manage a job. Each says what it will do, and asks first.

import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask } from "./dialog.js";
import { button } from "./parts.js";

const running = (job) => job.status === "running";
const suspended = (job) => job.status === "suspended";
const live = (job) => running(job) || suspended(job);
const keepsSnapshots = (job) => job.guarantee !== "no guarantee";

const stopping = (job) => (keepsSnapshots(job) ? "It takes a last snapshot and stops" : "It keeps no snapshots, so it loses its state and stops");

const actions = [
  {
    // Suspend and Resume are one button, so that the focus stays on it.
    key: "pause", label: "Suspend", offered: running, verb: "Suspend",
    done: "The job is suspended.",
    question: (name) => `Suspend ${name}?`,
    explain: (job) => `${stopping(job)} until it is resumed.`,
    perform: (job) => api.act(job.name, "suspend"),
  },
  {
    key: "pause", label: "Resume", offered: suspended, verb: "Resume", class: "primary",
    done: "The job is resuming.",
    question: (name) => `Resume ${name}?`,
    explain: (job) => (keepsSnapshots(job) ? "It goes on from its last snapshot." : "It keeps no snapshots, so it starts afresh."),
    perform: (job) => api.act(job.name, "resume"),
  },
  {
    key: "restart", label: "Restart", offered: live, enabled: running, verb: "Restart",
    done: "The job is restarting.",
    question: (name) => `Restart ${name}?`,
    explain: (job) => `${stopping(job)}, and then starts again.`,
    perform: (job) => api.act(job.name, "restart"),
  },
  {
    key: "snapshot", label: "Snapshot", offered: (job) => live(job) && keepsSnapshots(job), enabled: running, verb: "Take snapshot",
    done: "The snapshot is committed.",
    question: (name) => `Take a snapshot of ${name}?`,
    explain: () => "It saves its state now, its sinks commit, and it goes on.",
    perform: (job) => api.act(job.name, "snapshot"),
  },
  {
    key: "export", label: "Export", offered: (job) => live(job) && keepsSnapshots(job), verb: "Export",
    done: "The snapshot is exported.",
    question: (name) => `Export a snapshot of ${name}?`,
    explain: () => "A copy of its state is kept under a name, for another job to start from.",
    fields: h("label", null, "The snapshot's name", h("input", { name: "name", required: true, autocomplete: "off" })),
    perform: (job, { name }) => api.exportSnapshot(job.name, name),
  },
  {
    key: "cancel", label: "Cancel", offered: live, verb: "Cancel the job", class: "danger",
    done: "The job is cancelled.",
    question: (name) => `Cancel ${name}?`,
    explain: () => "It ends for good, and its snapshot is deleted. To keep its state, suspend it or export a snapshot.",
    perform: (job) => api.act(job.name, "cancel"),
  },
];

/** `reload` is awaited after an action has succeeded. */
export function jobButtons(job, reload) {
  if (!job.may?.includes("manage")) return null;
  const confirm = (action) => ask({
    question: action.question(`“${job.name}”`),
    body: [h("p", null, action.explain(job)), action.fields],
    verb: action.verb,
    done: action.done,
    danger: action.class === "danger",
    perform: (fields) => action.perform(job, fields).then(reload),
  });
  return h("div.buttons", { role: "group", "aria-label": "Manage the job" }, actions.filter(({ offered }) => offered(job)).map((action) =>
    button(action.label, { key: action.key, class: action.class, disabled: action.enabled?.(job) === false, onclick: () => confirm(action) })));
}
