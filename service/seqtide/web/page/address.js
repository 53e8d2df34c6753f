// What the reader has chosen lives after the # of the URL, so that a link brings the same view back.

export const FILTERS = [
  "starts_with",
  "containing",
  "ends_with",
  "max_gap",
  "min_length",
  "max_length",
  "top",
];

/** `at` is the end of a tick that the reader stopped at, and `open` the steps being explained. */
export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const filters = Object.fromEntries(
    FILTERS.filter((name) => given.get(name)).map((name) => [name, given.get(name)]),
  );
  if (given.has("exclude")) filters.exclude = given.getAll("exclude");
  return { segment: given.get("segment"), filters, at: given.get("at"), open: parseSteps(given.get("open")) };
}

export function writeAddress({ segment, filters, at, open }) {
  const text = queryString({ segment, ...filters, at, open: open && JSON.stringify(open) });
  history.replaceState(null, "", `#${text}`);
}

/** A list becomes a repeated parameter, and null is left out. */
export function queryString(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    [value ?? []].flat().map((one) => [name, one]),
  );
  return new URLSearchParams(pairs).toString();
}

function parseSteps(text) {
  try {
    const steps = JSON.parse(text);
    return steps.length && steps.every((step) => step.every((item) => typeof item === "string"))
      ? steps
      : null;
  } catch {
    return null;
  }
}
