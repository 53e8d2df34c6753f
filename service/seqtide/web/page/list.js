// The ranked list. Rows are kept from tick to tick, so that focus and clicks survive an update.
import { button, byId, el, fill, meter, patternChips, redrawn, setText } from "./dom.js";
import { about, count, percent, ratio } from "./format.js";
import { QUESTIONS } from "./questions.js";
import { rankOf } from "./settings.js";
import { TREND_TICKS, sparkline } from "./sparkline.js";
import { same } from "./state.js";

const PAGE = 100;
const DEPARTED_SHOWN = 3;
const rows = new Map();
const counts = new WeakMap();
let limit = PAGE;

export function showMore() {
  limit += 5 * PAGE;
}

const bySupport = (tick) => rankOf(tick.query) === "support";

export function drawList({ tick, history }, open, onOpen) {
  const patterns = tick?.patterns ?? [];
  const shown = patterns.slice(0, limit);
  const list = byId("patterns");
  const focused = list.contains(document.activeElement) && document.activeElement;
  const before = new Map([...list.children].map((item) => [item, item.offsetTop - list.offsetTop]));
  const ids = new Set(shown.map(({ id }) => id));
  for (const [id, item] of rows) {
    if (ids.has(id)) continue;
    rows.delete(id);
    item.remove();
  }
  const most = Math.max(
    ...shown.flatMap((one) => (bySupport(tick) ? one.support : [one.observed, one.expected])),
  );
  shown.forEach((pattern, at) => {
    if (!rows.has(pattern.id)) rows.set(pattern.id, row(pattern.steps, onOpen));
    const item = rows.get(pattern.id);
    update(item.firstChild, pattern, rankOf(tick.query), most, history.slice(-TREND_TICKS));
    item.firstChild.setAttribute("aria-expanded", same(pattern.steps, open));
    if (list.children[at] !== item) list.insertBefore(item, list.children[at] ?? null);
  });
  if (focused && focused !== document.activeElement) {
    (focused.isConnected ? focused : list.querySelector("button"))?.focus({ preventScroll: true });
  }
  glide(list, before);
  const [figures, against] = QUESTIONS[rankOf(tick?.query)].columns;
  setText(byId("columns").querySelector(".support"), figures);
  setText(byId("columns").querySelector(".ratio"), against);
  // A large horizon's ticks have no ratios unless --ratios asks for them. An open pattern always has its own.
  byId("tick").classList.toggle(
    "no-ratios",
    shown.every(({ expected }) => expected === undefined),
  );
  byId("columns").hidden = !shown.length;
  byId("more").hidden = shown.length === patterns.length;
  setText(byId("more"), `Show more (${count(patterns.length - shown.length)} not shown)`);
  drawDeparted(tick?.left ?? []);
}

function drawDeparted(left) {
  byId("left").hidden = !left.length;
  redrawn(byId("left"), left, () => [
    "No longer listed:",
    left.slice(0, DEPARTED_SHOWN).map(({ steps }) => patternChips(steps)),
    left.length > DEPARTED_SHOWN && `and ${count(left.length - DEPARTED_SHOWN)} more`,
  ]);
}

function row(steps, onOpen) {
  const cells = ["support", "ratio", "trend", "mark"].map((name) => el(`span.${name}`));
  const children = [el("span.rank"), patternChips(steps), cells];
  return el(
    "li",
    button("button.row", { "aria-controls": "detail" }, children, () => onOpen(steps)),
  );
}

function update(node, pattern, rank, most, history) {
  const isBySupport = rank === "support";
  const [place, , support, against, trend, change] = node.children;
  const [figure, aside] = isBySupport
    ? [pattern.support, percent(pattern.share)]
    : [pattern.observed, `${about(pattern.expected)} expected`];
  const figures = [el("b", count(figure)), el("span.unseen", " customers, "), el("span.quiet", aside)];
  fill(place, String(pattern.rank));
  fill(
    support,
    el("span.figures", figures),
    meter(figure / most, isBySupport ? null : pattern.expected / most),
  );
  const only = pattern.expected === 0 && QUESTIONS[rank].only;
  fill(against, only ? el("small", only) : [ratio(pattern), el("span.unseen", " the expected")]);
  against.title = pattern.expected
    ? `${count(pattern.observed)} where ${about(pattern.expected)} were expected`
    : "";
  node.classList.toggle("rarer", !isBySupport && pattern.observed < pattern.expected);
  node.classList.toggle("by-ratio", !isBySupport);
  fill(trend, sparkline(history.map((tick) => countIn(tick, pattern.id))));
  fill(change, pattern.new ? el("span.new", "new") : isBySupport && movement(pattern));
}

function countIn(tick, id) {
  if (!counts.has(tick)) {
    const figure = bySupport(tick) ? "support" : "observed";
    counts.set(tick, new Map(tick.patterns.map((pattern) => [pattern.id, pattern[figure]])));
  }
  return counts.get(tick).get(id);
}

function movement({ support, previous_support = support }) {
  const change = support - previous_support;
  if (!change) return null;
  const [tone, arrow, word] = change > 0 ? ["good", "▲ ", "rising by "] : ["bad", "▼ ", "falling by "];
  return el(
    `span.${tone}`,
    el("span", { "aria-hidden": true }, arrow),
    el("span.unseen", word),
    count(Math.abs(change)),
  );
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
