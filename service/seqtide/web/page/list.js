// The ranked list. Rows are kept from tick to tick, so that focus and clicks survive an update.
import { byId, el, fill, meter, patternChips, setText } from "./dom.js";
import { count, counted, percent, spell, times } from "./format.js";

const PAGE = 100;
const TREND_TICKS = 30;
const rows = new Map();
const supports = new WeakMap();
let limit = PAGE;

export function showMore() {
  limit += 5 * PAGE;
}

export function drawList({ tick, series }, open, onOpen) {
  const patterns = tick?.patterns ?? [];
  const shown = patterns.slice(0, limit);
  const list = byId("patterns");
  const focused = document.activeElement;
  const before = new Map([...list.children].map((item) => [item, item.offsetTop - list.offsetTop]));
  const ids = new Set(shown.map(({ id }) => id));
  for (const [id, item] of rows) {
    if (!ids.has(id)) rows.delete(id) && item.remove();
  }
  shown.forEach((pattern, at) => {
    if (!rows.has(pattern.id)) rows.set(pattern.id, row(pattern.steps, onOpen));
    const item = rows.get(pattern.id);
    update(item.firstChild, pattern, patterns[0].support, series.slice(-TREND_TICKS));
    item.firstChild.setAttribute("aria-expanded", JSON.stringify(pattern.steps) === JSON.stringify(open));
    if (list.children[at] !== item) list.insertBefore(item, list.children[at] ?? null);
  });
  if (focused !== document.activeElement) {
    (focused.isConnected ? focused : list.querySelector("button"))?.focus({ preventScroll: true });
  }
  glide(list, before);
  byId("columns").hidden = !shown.length;
  byId("more").hidden = shown.length === patterns.length;
  setText(byId("more"), `Show more (${count(patterns.length - shown.length)} not shown)`);
  const left = tick?.left ?? [];
  byId("left").hidden = !left.length;
  setText(
    byId("left"),
    `${counted(left.length, "pattern")} left: ${left
      .slice(0, 5)
      .map(({ steps }) => spell(steps))
      .join(" · ")}`,
  );
}

function row(steps, onOpen) {
  const cells = ["support", "lift", "trend", "mark"].map((name) => el(`span.${name}`));
  const button = el("button.row", { "aria-controls": "detail" }, el("span.rank"), patternChips(steps), cells);
  button.onclick = () => onOpen(steps);
  return el("li", button);
}

function update(button, pattern, most, series) {
  const [rank, , support, lift, trend, change] = button.children;
  fill(rank, String(pattern.rank));
  const figures = [
    el("b", count(pattern.support)),
    el("span.unseen", " customers, "),
    el("span.quiet", percent(pattern.share)),
  ];
  fill(support, el("span.figures", figures), meter(pattern.support / most));
  fill(lift, el("span.unseen", "lift "), times(pattern.lift));
  fill(trend, sparkline(series.map((tick) => supportIn(tick, pattern.id))));
  fill(change, mark(pattern));
}

function supportIn(tick, id) {
  if (!supports.has(tick))
    supports.set(tick, new Map(tick.patterns.map((pattern) => [pattern.id, pattern.support])));
  return supports.get(tick).get(id);
}

function mark(pattern) {
  if (pattern.new) return el("span.new", "new");
  const change = pattern.support - (pattern.previous_support ?? pattern.support);
  if (!change) return null;
  const [tone, arrow, word] = change > 0 ? ["good", "▲ ", "rising by "] : ["bad", "▼ ", "falling by "];
  return el(
    `span.${tone}`,
    el("span", { "aria-hidden": true }, arrow),
    el("span.unseen", word),
    count(Math.abs(change)),
  );
}

/** From zero, so that noise looks flat. A tick that did not list the pattern leaves a gap, not a zero. */
function sparkline(values) {
  const most = Math.max(...values.map((value) => value ?? 0));
  const x = (at) => 74 - ((values.length - 1 - at) * 72) / Math.max(1, values.length - 1);
  const y = (value) => 22 - (20 * value) / most;
  const point = (value, at) => (value ? `${values[at - 1] ? "L" : "M"}${x(at)} ${y(value)}h0` : "");
  const under = (value, at) =>
    value && values[at - 1] ? `M${x(at - 1)} 23V${y(values[at - 1])}L${x(at)} ${y(value)}V23z` : "";
  const paths = [
    el("path.area", { d: `M2 23h72v1H2z${values.map(under).join("")}` }),
    el("path", { d: values.map(point).join("") }),
  ];
  return el("svg", { "aria-hidden": true }, paths, el("circle", { cx: 74, cy: y(values.at(-1)), r: 2.4 }));
}

function glide(list, before) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const shifts = [...list.children].map((item) => [
    item,
    before.get(item) - (item.offsetTop - list.offsetTop),
  ]);
  for (const [item, shift] of shifts) {
    if (shift) item.animate({ translate: [`0 ${shift}px`, "0 0"] }, { duration: 300, easing: "ease-out" });
  }
}
