// The page's source in a report, which holds its data. It cannot mine, so it has no `top` and no `customers`.
import { SETTINGS, isOn } from "./settings.js";
import { same } from "./state.js";

const ITEMS_OFFERED = 20;

/** `command` is `seqtide explain` with the files and the settings that read them. */
export function recorded({ title, queries, lists, command, omitted }) {
  const find = ({ segment, name }) => lists.find((list) => list.segment === segment && list.name === name);
  const segments = new Map(lists.map(({ segment, ticks }) => [segment, ticks.at(-1).customers]));
  const listed = lists.flatMap(({ ticks }) => ticks.flatMap(({ patterns }) => patterns));
  const items = [...new Set(listed.flatMap(({ steps }) => steps.flat()))];
  return {
    kind: "report",
    canMine: false,
    title,
    omitted,
    catalogue: async () => ({
      field: segments.has(null) ? null : "segment",
      segments: [...segments].map(([name, customers]) => ({ name, customers })),
      queries,
    }),
    follow: (list, signal, onTick) => find(list)?.ticks.forEach(onTick),

    async items(place, like) {
      const alike = items.filter((item) => item.toLowerCase().includes(like.trim().toLowerCase()));
      const exact = alike.filter((item) => item === like);
      return { items: [...new Set([...exact, ...alike])].slice(0, ITEMS_OFFERED).map((item) => ({ item })) };
    },

    async explain(place, steps, options) {
      const list = find(place);
      const found = list.explanations.find((one) => one.end === place.end && same(one.steps, steps));
      if (found) return options.next_by ? { ...found, next: found.next_by_ratio ?? found.next } : found;
      const { start, end } = list.ticks.find((tick) => tick.end === place.end);
      const words = [
        ...command,
        "--steps",
        JSON.stringify(steps),
        ...flags(options),
        "--start",
        start,
        "--end",
        end,
      ];
      const error = new Error(
        "this report explains only the leading patterns of each tick. For this one, run",
      );
      throw Object.assign(error, { command: words.map(quoted).join(" ") });
    },
  };
}

function flags(settings) {
  return Object.entries(settings).flatMap(([name, value]) => {
    const flag = `--${name.replaceAll("_", "-")}`;
    if (!SETTINGS[name]) return [];
    if (SETTINGS[name].kind === "switch") return isOn(value) ? [flag] : [];
    return [value].flat().flatMap((one) => (one ? [flag, one] : []));
  });
}

/** One word of a POSIX shell. */
export const quoted = (word) => (/^[\w.,:/=+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);
