// Decides which list to show, and what the reader must be told about it.
import { count } from "./format.js";

/**
 * `series` is the shown tick and those before it, for trends. With filters it is made of the worker's
 * answers. Where there is none, the published list is only `narrowed`, which is not a top k.
 */
export function choose(ticks, { at, filters }, answers) {
  const index = ticks.findIndex((tick) => tick.end === at);
  const published = index < 0 ? ticks : ticks.slice(0, index + 1);
  const tick = published.at(-1);
  if (!tick || !Object.keys(filters).length) return { tick, series: published };
  const series = index < 0 ? answers : answers.slice(0, 1 + answers.findIndex((answer) => answer.end === at));
  if (series.length) {
    const before = ticks[ticks.findIndex(({ end }) => end === series.at(-1).end) - 1];
    return {
      tick: compared(
        series.at(-1),
        series.find(({ end }) => end === before?.end),
      ),
      series,
    };
  }
  const patterns = tick.patterns.filter(({ steps }) => passes(steps, filters));
  return { tick: { ...tick, patterns, left: undefined }, series: published, narrowed: tick.patterns.length };
}

function passes(
  steps,
  { starts_with, containing, ends_with, exclude = [], min_length = 1, max_length = Infinity },
) {
  const items = steps.flat();
  const holds = (step, item) => item === undefined || step.includes(item);
  return (
    holds(steps[0], starts_with) &&
    holds(items, containing) &&
    holds(steps.at(-1), ends_with) &&
    !exclude.some((item) => items.includes(item)) &&
    steps.length >= min_length &&
    steps.length <= max_length
  );
}

/** Gives an answer the marks that a published tick comes with. */
function compared(answer, previous) {
  if (!previous) return answer;
  const supports = new Map(previous.patterns.map(({ id, support }) => [id, support]));
  const mark = (pattern) => ({
    ...pattern,
    new: !supports.has(pattern.id),
    previous_support: supports.get(pattern.id),
  });
  return { ...answer, patterns: answer.patterns.map(mark) };
}

/** [tone, text] pairs. */
export function notices({ tick, narrowed }, at, { error, busy }, canMine) {
  const why = canMine
    ? "only the latest tick can be mined again"
    : "a report cannot mine again; seqtide mine can";
  return [
    error && ["bad", `The filters were not answered: ${error}.`],
    tick &&
      at &&
      tick.end !== at && ["warn", "The tick in this link is no longer kept, so this is the latest."],
    narrowed !== undefined &&
      !busy && [
        "quiet",
        `${count(tick.patterns.length)} of the ${count(narrowed)} listed patterns pass the item and step filters. ` +
          `Others may be missing${error ? "" : `: ${why}`}.`,
      ],
    tick?.complete === false && [
      "warn",
      `Incomplete: every listed count is true, but patterns with ${count(tick.exact_above)} customers or fewer ` +
        `may be missing. ${tick.note ?? ""}`,
    ],
  ].filter(Boolean);
}
