// The page's source in a report, which holds its data. It cannot mine, so it has no `top` and no `status`.

export function recorded({ title, segments }) {
  const find = (name) => segments.find((segment) => segment.name === name);
  const explanation = (name, steps) =>
    find(name)?.explanations.find((found) => JSON.stringify(found.steps) === JSON.stringify(steps));
  return {
    title,
    segments: async () => ({
      field: segments.some((segment) => segment.name !== null) ? "segment" : null,
      segments: segments.map(({ name, ticks }) => ({ name, customers: ticks.at(-1).customers })),
    }),
    follow: (name, signal, onTick) => find(name)?.ticks.forEach(onTick),
    explains: (name, steps) => Boolean(explanation(name, steps)),
    async explain(name, steps) {
      const found = explanation(name, steps);
      if (found) return found;
      throw new Error(
        "a report explains the leading patterns of its last tick; for this one, run seqtide explain",
      );
    },
  };
}
