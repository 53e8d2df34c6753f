// All that the reader has chosen. It is kept only after the # of the URL, so Back undoes and a link repeats it.
import { SETTINGS } from "./settings.js";

let lastGesture = null;

/**
 * `segment` and `name` choose a published list, and `asked` holds the reader's changes to its query.
 * `at` is the end of the tick that they stopped at, `open` the steps being explained, and `order` that of
 * what comes next. `track` lists the steps that they follow from tick to tick.
 */
export function readState() {
  const given = new URLSearchParams(location.hash.slice(1));
  const value = (name) => (SETTINGS[name].kind === "items" ? given.getAll(name) : given.get(name));
  const names = Object.keys(SETTINGS).filter((name) => given.has(name));
  return {
    segment: given.get("segment"),
    name: given.get("name"),
    asked: Object.fromEntries(names.map((name) => [name, value(name)])),
    at: given.get("at"),
    open: parseSteps(given.get("open")),
    order: given.get("order") === "ratio" ? "ratio" : null,
    track: given.getAll("track").map(parseSteps).filter(Boolean),
  };
}

/** Changes in a row that name one `gesture`, such as dragging the slider, are one step of the history. */
export function writeState(changes, gesture = null) {
  const { segment, name, asked, at, open, order, track } = { ...readState(), ...changes };
  const spelled = { open: open && JSON.stringify(open), track: track.map((steps) => JSON.stringify(steps)) };
  const address = queryString({ segment, name, ...asked, at, order, ...spelled });
  if (address === location.hash.slice(1)) return;
  const continues = gesture !== null && gesture === lastGesture;
  history[continues ? "replaceState" : "pushState"](null, "", `#${address}`);
  lastGesture = gesture;
}

export function onNavigation(draw) {
  addEventListener("hashchange", () => {
    lastGesture = null;
    draw();
  });
}

/** A list becomes a repeated parameter, and null is left out. */
export function queryString(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    [value ?? []].flat().map((one) => [name, one]),
  );
  return new URLSearchParams(pairs).toString();
}

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

function parseSteps(text) {
  try {
    const steps = JSON.parse(text);
    const isStep = (step) => step.length && step.every((item) => typeof item === "string");
    return steps.length && steps.every(isStep) ? steps : null;
  } catch {
    return null;
  }
}
