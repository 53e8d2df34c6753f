// The filter form and the choice of segment.
import { FILTERS } from "./address.js";
import { byId, el, fill, setText } from "./dom.js";

const TYPING_MS = 150;
const SUGGESTIONS = 300;
const form = byId("filters");
const suggested = new Set();
let excluded = [];
let changed;

export function bindFilters(onChange, canMine) {
  let timer;
  changed = () => {
    clearTimeout(timer);
    const typed = FILTERS.map((name) => [name, form.elements[name].value]).filter(([, value]) => value);
    onChange(Object.fromEntries(excluded.length ? [...typed, ["exclude", excluded]] : typed));
  };
  form.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(changed, TYPING_MS);
  };
  form.onsubmit = (event) => event.preventDefault();
  form.onreset = () => {
    setFilters({});
    changed();
  };
  form.elements.exclude.onchange = ({ target }) => {
    const item = target.value;
    target.value = "";
    if (item) setExcluded([...new Set([...excluded, item])]);
    changed();
  };
  for (const name of ["max_gap", "top"]) form.elements[name].parentNode.hidden = !canMine;
  byId("filter-box").open = !matchMedia("(max-width: 640px)").matches;
}

export function setFilters(filters) {
  for (const name of FILTERS) form.elements[name].value = filters[name] ?? "";
  setExcluded(filters.exclude ?? []);
  if (Object.keys(filters).length) byId("filter-box").open = true;
}

function setExcluded(items) {
  excluded = items;
  const button = (item) => {
    const node = el(
      "button",
      { type: "button", "aria-label": `Stop excluding ${item}` },
      "× without ",
      el("bdi", item),
    );
    node.onclick = () => {
      setExcluded(excluded.filter((other) => other !== item));
      form.elements.exclude.focus();
      changed();
    };
    return node;
  };
  fill(byId("excluded"), items.map(button));
}

/** An empty field shows what the tick was mined with, and item fields offer the items seen so far. */
export function suggest({ query = {}, patterns }) {
  for (const name of FILTERS)
    form.elements[name].placeholder = query[name] ?? (name === "max_gap" ? "e.g. 30m" : "any item");
  for (const item of patterns.slice(0, SUGGESTIONS).flatMap(({ steps }) => steps.flat())) {
    if (suggested.size >= SUGGESTIONS || suggested.has(item)) continue;
    suggested.add(item);
    byId("items").append(el("option", { value: item }));
  }
}

export function drawSegments({ field, segments }, chosen) {
  const select = byId("segment");
  const names = [...new Set([...segments.map(({ name }) => name), chosen])].filter((name) => name !== null);
  byId("segment-label").hidden = !field || !names.length;
  setText(byId("segment-field"), field ?? "");
  if (names.length !== select.length || names.some((name, at) => select[at].value !== name)) {
    fill(
      select,
      names.map((name) => el("option", { value: name }, name)),
    );
  }
  if (select.value !== chosen) select.value = chosen;
}
