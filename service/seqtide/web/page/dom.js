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

export function button(name, attributes, children, onClick) {
  const node = el(name, { type: "button", ...attributes }, children);
  node.onclick = onClick;
  return node;
}

const drawnFrom = new WeakMap();

/** Fills `node` anew only when `inputs` differ from last time, and gives the focus back to the control of the same `value`. */
export function redrawn(node, inputs, children) {
  const key = JSON.stringify(inputs);
  if (drawnFrom.get(node) === key) return;
  drawnFrom.set(node, key);
  const focused = node.contains(document.activeElement) ? document.activeElement : null;
  fill(node, children());
  if (!focused) return;
  const twin = [...node.querySelectorAll("button")].find(({ value }) => value && value === focused.value);
  (twin ?? node.closest("[tabindex]"))?.focus({ preventScroll: true });
}

/** An item on one line, in a colour that it always has. */
export function chip(item, kind = "bdi.chip") {
  const node = el(kind, { title: item }, item.replace(/[\n\r\u2028\u2029]+/g, "↵"));
  let hash = 0;
  for (const character of item) hash = Math.imul(hash ^ character.codePointAt(0), 0x9e3779b1) >>> 0;
  node.style.setProperty("--hue", hash % 360);
  return node;
}

const joined = (nodes, joint) =>
  nodes.map((node, at) => (at ? el("span.joined", el("span.joint", joint), node) : node));

export const stepChips = (step) =>
  el(
    "span.step",
    joined(
      step.map((item) => chip(item)),
      "+",
    ),
  );
export const patternChips = (steps) => el("span.steps", joined(steps.map(stepChips), "→"));

/** A bar that is `share` full, with a line at the share that was `expected`. */
export function meter(share, expected = null) {
  const [bar, line] = [el("span"), el("i")];
  bar.style.width = `${100 * (share || 0)}%`;
  line.style.left = `${100 * expected}%`;
  return el("span.meter", bar, expected !== null && line);
}
