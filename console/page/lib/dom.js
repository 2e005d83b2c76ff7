// Views describe the page with h, and patch changes only what differs. So a refresh keeps focus, selection,
// scroll and what has been typed. Strings only ever become text nodes or attribute values, never markup.

const svgNamespace = "http://www.w3.org/2000/svg";

// What each element was last patched to.
const applied = new WeakMap();

let drawing = null;
let due = false;

/** Has `render` describe the contents of `container`, now and after each call of redraw. */
export function mount(container, render) {
  drawing = () => patch(container, render());
  redraw();
}

/** Brings the page up to date, once the code that is running has finished. */
export function redraw() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    drawing();
  });
}

/**
 * Describes an element. `selector` is a tag and its classes, as in "a.button.primary".
 * Among `attrs`, `key` identifies it among its siblings, `on…` are handlers, `style` is an object, and
 * `created` is called with a new element once it is in the page.
 * Attributes and children that are null, undefined or false are left out.
 */
export function h(selector, attrs, ...children) {
  const [tag, ...classes] = selector.split(".");
  const { key = selector, class: more, created, ...rest } = attrs ?? {};
  const className = [...classes, more].filter(Boolean).join(" ") || null;
  return { tag, key: `${tag} ${key}`, attrs: { class: className, ...rest }, created, children };
}

const absent = (value) => value === null || value === undefined || value === false;

function patch(parent, ...children) {
  const spare = Map.groupBy(parent.childNodes, (node) => applied.get(node)?.key);
  const described = children.flat(Infinity).filter((child) => !absent(child) && child !== "");
  const nodes = described.map((child) => spare.get(child.key)?.shift() ?? create(parent, child));
  // Removing first means that a node is moved, which would blur it, only if the order has changed.
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  nodes.forEach((node, i) => {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    update(node, described[i]);
  });
}

function create(parent, described) {
  const { tag, created } = described;
  if (!tag) return document.createTextNode(described);
  const svg = tag === "svg" || parent.namespaceURI === svgNamespace;
  const element = svg ? document.createElementNS(svgNamespace, tag) : document.createElement(tag);
  if (created) queueMicrotask(() => created(element));
  return element;
}

function update(node, described) {
  if (!described.tag) {
    if (node.data !== String(described)) reword(node, String(described));
    return;
  }
  if (applied.get(node) === described) return; // a view may keep the description of a large part that has not changed
  const before = applied.get(node)?.attrs ?? {};
  for (const name of Object.keys({ ...before, ...described.attrs })) {
    if (before[name] !== described.attrs[name]) set(node, name, before[name], described.attrs[name]);
  }
  applied.set(node, described);
  patch(node, described.children);
}

// Replaces only the words that differ, so that a selection survives the figures that change around it.
function reword(node, text) {
  const [before, after] = [node.data, text].map((words) => words.split(" "));
  let offset = 0;
  after.forEach((word, i) => {
    if (i >= before.length) node.appendData(` ${word}`);
    else if (word !== before[i]) node.replaceData(offset, before[i].length, word);
    offset += word.length + 1;
  });
  node.deleteData(text.length, node.length - text.length);
}

function set(element, name, before, value) {
  if (name.startsWith("on")) {
    element[name] = value;
  } else if (name === "style") {
    // The Content-Security-Policy forbids the attribute, but not the object.
    for (const property in { ...before, ...value }) element.style.setProperty(property, value?.[property] ?? "");
  } else if (name === "value") {
    element.value = element.defaultValue = value ?? "";
  } else if (absent(value)) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true ? "" : value);
  }
}
