// Decides which list to show.
import { changed, rankOf } from "./settings.js";

/** What the state asks for, before any answer. */
export function question({ name, asked }, catalogue, source) {
  const published = catalogue.queries.find((one) => (one.name ?? null) === name)?.query;
  const isChanged = Object.keys(asked).length > 0;
  const query = changed(published ?? {}, source.canMine ? asked : {});
  return {
    published,
    query,
    rank: rankOf(query),
    isMined: source.kind === "files" || (source.canMine && isChanged),
    isNarrowed: !source.canMine && isChanged,
    lacksCohort: rankOf(query) === "contrast" && !query.cohort,
  };
}

/**
 * The `tick` on screen, its `history` for trends, and the `stops` that the reader can step to.
 * A report cannot mine, so there a list is only narrowed `from` a longer one, and is no top k.
 */
export function choose({ at, asked }, { isMined, isNarrowed }, ticks, answers, periods) {
  const series = isMined ? answers : ticks;
  const history = series.through(at);
  const shown = { tick: history.at(-1), history, stops: periods ?? series.entries };
  if (!shown.tick) return shown;
  if (isNarrowed) {
    const patterns = shown.tick.patterns.filter(({ steps }) => passes(steps, asked));
    return { ...shown, tick: { ...shown.tick, patterns, left: undefined }, from: shown.tick.patterns.length };
  }
  const before = ticks.through(shown.tick.end).at(-2);
  const followsOn = isMined && before && history.at(-2)?.end === before.end;
  return followsOn ? { ...shown, tick: compared(shown.tick, history.at(-2)) } : shown;
}

function passes(steps, { starts_with, containing, ends_with, exclude = [], min_length, max_length }) {
  const items = steps.flat();
  const holds = (step, item) => !item || step.includes(item);
  return (
    holds(steps[0], starts_with) &&
    holds(items, containing) &&
    holds(steps.at(-1), ends_with) &&
    !exclude.some((item) => items.includes(item)) &&
    steps.length >= (min_length || 1) &&
    steps.length <= (max_length || Infinity)
  );
}

/** Gives an answer the marks that a published tick comes with. */
function compared(answer, previous) {
  const supports = new Map(previous.patterns.map(({ id, support }) => [id, support]));
  const mark = (pattern) => ({
    ...pattern,
    new: !supports.has(pattern.id),
    previous_support: supports.get(pattern.id),
  });
  return { ...answer, patterns: answer.patterns.map(mark) };
}
