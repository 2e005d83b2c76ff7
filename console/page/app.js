// Chooses the view for the URL, and keeps it loaded.
//
// A view has a `title`, `load(parameters)`, which is called every second and when the parameters change, and
// `render(parameters)`, which is called only once a load has succeeded.

import * as api from "./lib/api.js";
import { h, mount, redraw } from "./lib/dom.js";
import * as format from "./lib/format.js";
import { here } from "./lib/route.js";
import { announcement, dialog, dismissDialog } from "./views/dialog.js";
import { JobView } from "./views/job.js";
import { JobsView } from "./views/jobs.js";
import { MapView } from "./views/map.js";
import { MapsView } from "./views/maps.js";
import { masthead } from "./views/masthead.js";
import { MembersView } from "./views/members.js";
import { loading, notice, sentence } from "./views/parts.js";
import { SignIn } from "./views/signin.js";
import { SnapshotsView } from "./views/snapshots.js";

const refreshEvery = 1000;

const sections = [
  { section: "jobs", label: "Jobs", All: JobsView, One: JobView },
  { section: "maps", label: "Maps", All: MapsView, One: MapView },
  { section: "snapshots", label: "Snapshots", All: SnapshotsView },
  { section: "members", label: "Members", All: MembersView },
];

const nowhere = {
  title: "Not found",
  load: () => Promise.reject(new api.ApiError("not found", "There is no such page.")),
};

let place = here();
let screen = open(place); // the view, with when it was last loaded and why it has failed since
let identity = null;
let signIn = null; // the form, while the API asks for credentials
let timer = null;
let turn = 0; // counts refreshes, so that one that has been overtaken is ignored

function open({ section, name }) {
  const View = sections.find((candidate) => candidate.section === section)?.[name ? "One" : "All"];
  const view = View ? new View(name) : nowhere;
  document.title = `${view.title} · Ramjet`;
  return { view, loadedAt: null, error: null };
}

async function refresh() {
  clearTimeout(timer);
  if (signIn || (document.hidden && screen.loadedAt)) return;
  const mine = ++turn;
  let error = null;
  try {
    // After a failure, the member may be another one.
    const who = identity && !screen.error ? identity : await api.whoAmI();
    if (mine !== turn) return;
    identity = who;
    await screen.view.load(place.parameters);
  } catch (failure) {
    if (!(failure instanceof api.ApiError)) reportError(failure);
    error = failure;
  }
  if (mine !== turn) return;
  if (error?.kind === "unauthenticated") return signOut();
  Object.assign(screen, { error }, !error && { loadedAt: Date.now() });
  timer = setTimeout(refresh, refreshEvery);
  redraw();
}

function signOut() {
  api.signOut();
  dismissDialog();
  turn++;
  identity = null;
  screen = open(place);
  signIn = new SignIn(() => {
    signIn = null;
    refresh();
    redraw();
  });
  redraw();
}

function navigate() {
  const before = place;
  place = here();
  if (place.section !== before.section || place.name !== before.name) {
    dismissDialog();
    screen = open(place);
    document.querySelector("main").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  refresh();
  redraw();
}

// What was last loaded stays on the screen through a failure that may pass.
const disconnected = () => screen.error && !["not found", "denied", "bad request"].includes(screen.error.kind);

function content() {
  const { view, loadedAt, error } = screen;
  if (signIn) return signIn.render();
  if (error && !disconnected()) return [h("h1.name", null, view.title), notice("calm", sentence(error.message))];
  return [
    error && h("div.offline", { role: "alert" }, notice("bad", "Disconnected. Trying again…",
      h("p", null, sentence(error.message), loadedAt && ` What you see is from ${format.clock(loadedAt)}.`))),
    loadedAt ? h("div.stack", { class: error && "stale" }, view.render(place.parameters)) : !error && loading(),
  ];
}

mount(document.getElementById("app"), () => [
  masthead({ sections: signIn ? [] : sections, current: place.section, identity, signOut }),
  h("main", { tabindex: -1 }, content()),
  dialog(),
  announcement(),
]);
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", refresh);
refresh();
