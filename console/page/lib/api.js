// Calls the JSON API, which docs/console.md describes.

import { parseExcept } from "./json.js";
import { forThisTab } from "./storage.js";

// A reading that takes longer is given up, so that a member that hangs is seen to be disconnected.
const patience = 10_000;

// Consoles that are mounted under different prefixes of one host do not share a sign-in.
const storageKey = `ramjet.authorization ${location.pathname}`;

let authorization = forThisTab.getItem(storageKey);

/** A failure. `kind` is one of the API's, or "unreachable". */
export class ApiError extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

async function request(method, path, { query, body, verbatim, timeout, as = authorization } = {}) {
  if (path.some((segment) => segment === "." || segment === "..")) {
    throw new ApiError("bad request", "A browser cannot put this name in a URL. Use the command line.");
  }
  const url = `api/v1/${path.map(encodeURIComponent).join("/")}${query ? `?${new URLSearchParams(query)}` : ""}`;
  const headers = { ...(as && { Authorization: as }), ...(method !== "GET" && { "Content-Type": "application/json" }) };
  let response, answer;
  try {
    const signal = timeout ? AbortSignal.timeout(timeout) : null;
    response = await fetch(url, { method, headers, body: JSON.stringify(body), signal, cache: "no-store" });
    const text = await response.text();
    answer = verbatim ? parseExcept(text, verbatim) : JSON.parse(text);
  } catch {
    // With no answer that can be read, the member counts as unreachable.
  }
  if (answer !== undefined && response.ok) return answer;
  if (answer?.error?.kind) throw new ApiError(answer.error.kind, answer.error.message);
  throw new ApiError("unreachable", response?.ok === false ? `The answer was HTTP ${response.status}.` : "The member does not answer.");
}

const get = (path, options) => request("GET", path, { timeout: patience, ...options });
const list = async (path, options) => (await get(path, options)) ?? [];

const entryFields = ["key", "value"];

export const whoAmI = () => get(["whoami"]);
export const jobs = () => list(["jobs"]);
export const status = (job) => get(["jobs", job]);
export const history = (job, after) => list(["jobs", job, "history"], { query: after && { after } });
export const samples = (job, edge) => list(["jobs", job, "edges", edge, "samples"]);
export const act = (job, action) => request("POST", ["jobs", job, action]);
export const exportSnapshot = (job, name) => request("POST", ["jobs", job, "exports", name]);
export const snapshots = () => list(["snapshots"]);
export const deleteSnapshot = (name) => request("DELETE", ["snapshots", name]);
export const members = () => list(["members"]);
export const maps = () => list(["maps"]);

/** In entries, the key and the value are JSON text. */
export const entry = (map, key, keyType) => get(["maps", map, "entry"], { query: { key, keyType }, verbatim: entryFields });
export const query = (map, where, limit) => request("POST", ["maps", map, "query"], { body: { where, limit }, verbatim: entryFields });

/** Uses a token, or a name and a password, if the member accepts them. Unless `keep` is set, only memory holds them. */
export async function signIn({ token, name, password, keep }) {
  // A header holds bytes, one to a character.
  const utf8 = (text) => String.fromCharCode(...new TextEncoder().encode(text));
  const as = token ? `Bearer ${utf8(token.trim())}` : `Basic ${btoa(utf8(`${name}:${password}`))}`;
  await get(["whoami"], { as });
  authorization = as;
  if (keep) forThisTab.setItem(storageKey, as);
}

export function signOut() {
  authorization = null;
  forThisTab.removeItem(storageKey);
}
