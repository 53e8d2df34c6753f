// Tracked funnels: how many get from the first step to the last, tick after tick.
import { button, byId, el, patternChips, redrawn } from "./dom.js";
import { count, percent } from "./format.js";
import { TREND_TICKS, sparkline } from "./sparkline.js";
import { same } from "./state.js";

const conversion = (funnel) => (funnel?.[0] ? funnel.at(-1) / funnel[0] : undefined);

/** Each history is a run of answers that have `tracked`: the list's own ticks, and those that the reader added. */
export function drawTracked(histories, onOpen) {
  const funnels = histories.flatMap((history) =>
    (history.at(-1)?.tracked ?? []).map(({ steps, funnel }) => {
      const then = ({ tracked }) => conversion(tracked?.find((one) => same(one.steps, steps))?.funnel);
      return { steps, funnel, past: history.slice(-TREND_TICKS).map(then) };
    }),
  );
  const entry = ({ steps, funnel, past }) => {
    const figures = el(
      "span",
      el("b", percent(past.at(-1))),
      el("span.quiet", funnel.map(count).join(" → ")),
    );
    const children = [
      patternChips(steps),
      el("span.figures", figures, past.length > 1 && sparkline(past, 130, 32)),
    ];
    return el(
      "li",
      button("button.card", { value: JSON.stringify(steps) }, children, () => onOpen(steps)),
    );
  };
  byId("tracked-box").hidden = !funnels.length;
  redrawn(byId("tracked"), funnels, () => funnels.map(entry));
}
