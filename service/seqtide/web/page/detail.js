// The chosen pattern: its funnel, step times, what comes next, and sample customers.
import { byId, chip, el, fill, meter, stepChips } from "./dom.js";
import { clock, count, counted, day, duration, moment, percent, period, times } from "./format.js";

const OTHER_ITEMS = 4;
let drawn = [];

/**
 * `found` is the explanation, which covers the latest horizon. When the reader has stopped at another tick,
 * or there is none yet, the funnel is the one that `tick` lists.
 */
export function drawDetail({ steps, tick, stopped, found, error, canOpen, onOpen }) {
  byId("detail").hidden = !steps;
  const listed = tick?.patterns.find((pattern) => JSON.stringify(pattern.steps) === JSON.stringify(steps));
  const inputs = [steps, tick?.end, listed?.lift, stopped, found, error];
  if (!steps || inputs.every((input, at) => input === drawn[at])) return;
  drawn = inputs;
  const elsewhere = Boolean(found && stopped && found.end !== tick.end);
  const own = listed && (!found || elsewhere);
  const { funnel, customers } = own ? { ...tick, ...listed } : (found ?? {});
  const later =
    elsewhere && el("p.notice.quiet", `${own ? "What follows is" : "This is"} from ${period(found)}.`);
  const focused = byId("evidence").contains(document.activeElement) && document.activeElement.value;
  fill(
    byId("evidence"),
    el("h2", funnel ? `${count(funnel.at(-1))} of ${counted(customers, "customer")}` : "Pattern"),
    !own && later,
    listed && (own || !elsewhere) && measures(listed),
    funnel && [el("h3", "Funnel"), funnelView(steps, funnel, own ? null : found)],
    error && el("p.notice.warn", `Not explained: ${error}.`),
    found?.note && el("p.notice.quiet", found.note),
    own && elsewhere && [later, el("h3", "Funnel then"), funnelView(steps, found.funnel, found)],
    found?.next.length > 0 && [el("h3", "What comes next"), nextView(found, canOpen, onOpen)],
    found?.samples.length > 0 && [
      el("h3", "Sample customers"),
      found.samples.map((sample) => sampleView(sample, found)),
    ],
  );
  if (focused) {
    const same = [...byId("evidence").querySelectorAll("button")].find((button) => button.value === focused);
    (same ?? byId("detail")).focus({ preventScroll: true });
  }
}

function measures({ share, confidence, lift }) {
  const measure = (name, value, title) => el("div", { title }, el("dt.quiet", name), el("dd", value));
  return el(
    "dl.measures",
    measure("Share", percent(share), "Of all customers"),
    measure(
      "Confidence",
      percent(confidence),
      "Of those who took the steps before the last, the share who took it",
    ),
    measure("Lift", times(lift), "Confidence over the share of all customers who took the last step"),
  );
}

function funnelView(steps, funnel, found) {
  const between = (at) => {
    const wait = found?.median_seconds[at - 1];
    const waited = wait !== undefined && [" · median wait ", el("b", duration(wait))];
    return el("p.between.quiet", el("b", percent(funnel[at] / funnel[at - 1])), " go on", waited);
  };
  const stage = (step, at) => {
    const title = found ? `${counted(found.tc[at], "transaction")} hold this step (its TC)` : "";
    const figures = el("div.figures", stepChips(step), el("b", { title }, count(funnel[at])));
    return el("li", at > 0 && between(at), figures, meter(funnel[at] / funnel[0]));
  };
  return el("ol.funnel", steps.map(stage));
}

function nextView(found, canOpen, onOpen) {
  const entry = ({ item, support, confidence }) => {
    const figures = el("span", el("span.quiet", `${count(support)} · `), el("b", percent(confidence)));
    const button = el("button.figures", { value: item }, chip(item), figures);
    const steps = [...found.steps, [item]];
    button.disabled = !canOpen(steps);
    button.onclick = () => onOpen(steps);
    return el("li", button);
  };
  return el("ol.next", found.next.map(entry));
}

function sampleView({ customer, transactions }, found) {
  const when = day(found.start) === day(found.end) ? clock : moment;
  const line = ({ time, items }, at) => {
    const step = found.steps[at];
    const others = items.filter((item) => !step.includes(item));
    const shown = others.slice(0, OTHER_ITEMS).map((item) => el("bdi.chip.other", { title: item }, item));
    const rest = others.length > OTHER_ITEMS && el("span.quiet", `+${count(others.length - OTHER_ITEMS)}`);
    return el(
      "li",
      el("time.quiet", { title: time }, when(time)),
      el("span.step", step.map(chip), shown, rest),
    );
  };
  return el("div.sample", el("bdi", { title: customer }, customer), el("ol", transactions.map(line)));
}
