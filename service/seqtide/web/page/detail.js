// The open pattern: its funnel, step times, what comes next, and its customers.
import { button, byId, chip, el, meter, redrawn, stepChips } from "./dom.js";
import { about, clock, count, counted, day, duration, moment, percent, period, ratio } from "./format.js";
import { QUESTIONS } from "./questions.js";
import { rankOf, relabel } from "./settings.js";
import { same } from "./state.js";

const OTHER_ITEMS = 4;

/**
 * `found` is the explanation. A worker gives only that of its latest horizon, so at an earlier `tick`
 * the list's own figures come first, and the rest stands under its own period.
 */
export function drawDetail(scene, actions) {
  const { state, source, isPaused } = scene;
  const { tick } = scene.view;
  const { answer: found, error } = scene.evidence;
  const steps = state.open;
  byId("detail").hidden = !steps;
  if (!steps) return;
  const listed = tick?.patterns.find((pattern) => same(pattern.steps, steps));
  const isLater = Boolean(found && tick && isPaused && found.end !== tick.end);
  const own = listed && (!found || isLater) && { ...listed, customers: tick.customers };
  const first = own || found;
  // In a list that compares two sides, `observed` and `expected` are not those against chance.
  const chance = own && tick.sides ? {} : first;
  const inputs = [state, listed, tick?.sides, own, found, isLater, error?.message, error?.command];
  const later =
    isLater && el("p.notice.quiet", `A worker explains only its latest tick. This is ${period(found)}.`);
  redrawn(byId("evidence"), inputs, () => [
    el("h2", first ? `${count(first.support)} of ${counted(first.customers, "customer")}` : "Pattern"),
    !own && later,
    first && [measures(first, chance), firstTimers(steps, chance)],
    listed && tick.sides && comparison(listed, tick),
    el("h3", "Funnel"),
    funnelView(steps, first ?? {}, actions.open),
    error && el("p.notice.warn", `Not explained: ${relabel(error.message)}${error.command ? ":" : "."}`),
    error?.command && el("pre", { tabindex: 0 }, error.command),
    own && isLater && [later, el("h3", "Funnel in that tick"), funnelView(steps, found, null)],
    found?.note && el("p.notice.quiet", found.note),
    found && source.canMine && tools(found, scene, actions),
    found?.next.length > 0 && nextView(found, state.order, source.canMine, actions),
    found?.samples.length > 0 && [
      el("h3", "Sample customers"),
      found.samples.map((sample) => sampleView(sample, found)),
    ],
  ]);
}

function measures({ funnel, customers }, chance) {
  const measure = (name, value, detail) =>
    el("div", el("dt.quiet", name), el("dd", value), el("dd.quiet", detail));
  return el(
    "dl.measures",
    measure("Share", percent(funnel.at(-1) / customers), "of all customers"),
    funnel.length > 1 && measure("Finish", percent(funnel.at(-1) / funnel[0]), "of starters"),
    chance.expected > 0 &&
      measure("vs chance", ratio(chance), `${count(chance.observed)} vs ${about(chance.expected)} expected`),
  );
}

/** Says why fewer may count against chance than took the steps. A last step that repeats has a rule of its own. */
function firstTimers(steps, { expected }) {
  const repeats = steps.slice(0, -1).some((step) => steps.at(-1).every((item) => step.includes(item)));
  const text = "“vs chance” counts only those new to the last step.";
  return expected > 0 && !repeats && el("p.footnote.quiet", text);
}

function comparison({ observed, expected }, { query, sides }) {
  const [side, other] = QUESTIONS[rankOf(query)].sides;
  const took = `${count(observed)} of the ${counted(sides[0], "customer")} ${side} did this.`;
  const against = expected ? `Going by ${other}, ${about(expected)} were expected.` : `None of ${other} did.`;
  return el("p.notice", `${took} ${against}`);
}

/** With `onOpen`, each step can be dropped. */
function funnelView(steps, { funnel, median_seconds: waits = [], tc }, onOpen) {
  const between = (at) =>
    el(
      "div.between.quiet",
      funnel?.[at - 1] > 0 && el("p", el("b", percent(funnel[at] / funnel[at - 1])), " go on"),
      at <= waits.length &&
        el("p", `The ${count(funnel.at(-1))} who finish wait a median `, el("b", duration(waits[at - 1]))),
    );
  const drop = (at) =>
    button(
      "button.drop",
      { value: `drop ${at}`, "aria-label": `Drop step ${at + 1}`, title: "Drop this step" },
      "−",
      () => onOpen(steps.toSpliced(at, 1)),
    );
  const stage = (step, at) => {
    const title = tc ? `${counted(tc[at], "transaction")} hold this step (its TC)` : "";
    const figures = el(
      "div.figures",
      stepChips(step),
      el("b", { title }, funnel && count(funnel[at])),
      onOpen && steps.length > 1 && drop(at),
    );
    return el("li", at > 0 && between(at), figures, funnel && meter(funnel[at] / funnel[0]));
  };
  return el("ol.funnel", steps.map(stage));
}

/** A worker lists the customers of its latest tick, so in a pause their number is not known. */
function tools({ steps, funnel }, { state, isLive, isPaused }, { download, toggleTrack }) {
  const isTracked = state.track.some((one) => same(one, steps));
  const [finished, stopped] = [funnel.at(-1), funnel.at(-2) - funnel.at(-1)];
  const [all, short] =
    isLive && isPaused
      ? ["Its customers now", "A step short now"]
      : [counted(finished, "customer"), `${count(stopped)} a step short`];
  const save = (value, text, ...pattern) =>
    button("button", { value }, `↓ ${text}`, () => download(...pattern));
  return el(
    "div.tools",
    finished > 0 && save("finished", all, steps, null),
    stopped > 0 && save("stopped", short, steps.slice(0, -1), steps),
    isLive &&
      button("button", { value: "track", "aria-pressed": isTracked }, "Track", () => toggleTrack(steps)),
  );
}

/** A report has both orders only for some patterns. */
function nextView({ steps, next, next_by_ratio }, order, canMine, actions) {
  const orderButton = (value, text) =>
    button("button", { value: `by ${value}`, "aria-pressed": order === value }, text, () =>
      actions.order(value),
    );
  const entry = (following) => {
    const { item, support, confidence, observed, expected, stands_out } = following;
    const title = `${count(observed)} took it for the first time, where ${about(expected)} were expected`;
    const children = [
      chip(item),
      el("span.quiet", count(support)),
      el("span", percent(confidence)),
      el(stands_out ? "b" : "span.quiet", { title }, ratio(following)),
    ];
    return el(
      "li",
      button("button", { value: `+ ${item}` }, children, () => actions.open([...steps, [item]])),
    );
  };
  const orders = [orderButton(null, "Most common"), orderButton("ratio", "vs chance")];
  return [
    el(
      "div.section",
      el("h3", "What comes next"),
      (canMine || next_by_ratio) && el("div.switch", { role: "group", "aria-label": "Order" }, orders),
    ),
    el("p.next-columns.quiet", { "aria-hidden": true }, el("span", "go on"), el("span", "vs chance")),
    el("ol.next", next.map(entry)),
  ];
}

function sampleView({ customer, transactions }, found) {
  const when = day(found.start) === day(found.end) ? clock : moment;
  const line = ({ time, items, more = 0 }, at) => {
    const step = found.steps[at];
    const others = items.filter((item) => !step.includes(item));
    const shown = others.slice(0, OTHER_ITEMS).map((item) => chip(item, "bdi.chip.other"));
    const unshown = others.length - shown.length + more;
    const rest = unshown > 0 && el("span.quiet", `+${count(unshown)}`);
    const chips = step.map((item) => chip(item));
    return el("li", el("time.quiet", { title: time }, when(time)), chips, shown, rest);
  };
  return el("div.sample", el("bdi", { title: customer }, customer), el("ol", transactions.map(line)));
}
