// Builds elements. Text always becomes a text node: nothing on this page is parsed as HTML.

export const byId = (id) => document.getElementById(id);

/** `el("p.quiet", {title: "…"}, "text", child)`. Children that are null or false are skipped. */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = ["svg", "path", "circle"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) node.setAttribute(key, value);
  }
  fill(node, children);
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
}

/** Leaves unchanged text alone, so that it stays selected and is not announced again. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** An item, in a colour that it always has. */
export function chip(item) {
  const node = el("bdi.chip", { title: item }, item);
  let hash = 0;
  for (const character of item) hash = Math.imul(hash ^ character.codePointAt(0), 0x9e3779b1) >>> 0;
  node.style.setProperty("--hue", hash % 360);
  return node;
}

const joined = (nodes, joint) =>
  nodes.map((node, at) => (at ? el("span.joined", el("span.joint", joint), node) : node));

export const stepChips = (step) => el("span.step", joined(step.map(chip), "+"));
export const patternChips = (steps) => el("span.steps", joined(steps.map(stepChips), "→"));

export function meter(share) {
  const bar = el("span");
  bar.style.width = `${100 * (share || 0)}%`;
  return el("span.meter", bar);
}
