// What the page shows is in its URL's fragment, as #/jobs/NAME?edge=3, so that every view can be linked to.

/** The link to a path, given as its segments. Parameters with no value are left out. */
export function href(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== null && value !== ""));
  return `#/${path.map(encodeURIComponent).join("/")}${query.size > 0 ? `?${query}` : ""}`;
}

/** The present place, as {section, name, parameters}. The section is null if the fragment is malformed. */
export function here() {
  const [, section, name, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s);
  const parameters = new URLSearchParams(query);
  try {
    return { section: section || "jobs", name: decodeURIComponent(name), parameters };
  } catch {
    return { section: null, name: "", parameters };
  }
}
