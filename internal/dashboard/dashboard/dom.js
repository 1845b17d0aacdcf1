// Views describe elements with h, and patch changes only what differs, so that
// focus, selections and open timelines outlast each update.

const svgTags = new Set(["svg", "path", "polyline", "title"]);
const shown = new WeakMap();

// h takes "tag.class.class". A child is a description, a text, a list, or false or null for nothing.
// Among the attributes, key tells siblings apart, vars sets CSS variables, and ontoggle is a listener.
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const { key, vars, ontoggle, ...rest } = attributes ?? {};
  rest.class = [...classes, rest.class].filter(Boolean).join(" ") || undefined;
  return { tag, key, vars, ontoggle, attributes: rest, children };
}

export function patch(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, children);
  if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true }); // It has moved.
}

function patchChildren(parent, children) {
  const old = new Map([...parent.childNodes].map((node) => [shown.get(node).id, node]));
  const counts = new Map();
  const nodes = children.flat(Infinity).filter((child) => child || child === 0).map((child) => {
    const wanted = typeof child === "object" ? child : { text: String(child) };
    const name = `${wanted.tag} ${wanted.key}`;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    const id = `${counts.get(name)} ${name}`;
    const node = old.get(id) ?? create(wanted.tag);
    old.delete(id);
    update(node, shown.get(node) ?? {}, wanted);
    shown.set(node, { ...wanted, id, children: null });
    return node;
  });
  for (const node of old.values()) node.remove();
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

function create(tag) {
  if (!tag) return document.createTextNode("");
  return svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

function update(node, before, wanted) {
  if (!wanted.tag) {
    if (before.text !== wanted.text) node.data = wanted.text;
    return;
  }
  for (const name of Object.keys({ ...before.attributes, ...wanted.attributes })) {
    const value = wanted.attributes[name];
    if (value === before.attributes?.[name]) continue;
    if (value === undefined || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
  }
  for (const [name, value] of Object.entries(wanted.vars ?? {})) {
    if (value !== before.vars?.[name]) node.style.setProperty(`--${name}`, value);
  }
  if (wanted.ontoggle) node.ontoggle = wanted.ontoggle;
  patchChildren(node, wanted.children);
}
