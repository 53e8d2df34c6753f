// The filter form. It shows the query in force, and a field that the reader changed is lit.
import { button, byId, el, fill, redrawn, setText } from "./dom.js";
import { SETTINGS, isOn, relabel, settingsWhere } from "./settings.js";

const TYPING_MS = 150;
const form = byId("filters");
const inputs = settingsWhere(({ kind }) => kind !== "rank").map((name) => form.elements[name]);
const drawn = new Map();
const isItem = (input) => ["item", "items"].includes(SETTINGS[input.name]?.kind);

/** A field applies when it is left or on Enter. `set(name, value)` takes it, and `offer(text)` finds items. */
export function bindFilters({ set, clear, offer }, canMine) {
  let timer;
  for (const input of inputs) {
    if (!canMine && !SETTINGS[input.name].narrows) input.closest("label").remove();
    for (const name of ["autocapitalize", "autocorrect"]) input.setAttribute(name, "off");
    input.spellcheck = false;
    input.onchange = () => {
      const value = input.type === "checkbox" ? input.checked : typed(input);
      drawn.delete(input);
      set(input.name, value);
    };
    if (!isItem(input)) continue;
    input.oninput = input.onfocus = () => {
      clearTimeout(timer);
      timer = setTimeout(() => offer(input.value).then(drawOffers, () => {}), TYPING_MS);
    };
  }
  form.onsubmit = (event) => event.preventDefault();
  byId("clear").onclick = () => {
    drawn.clear();
    form.focus({ preventScroll: true }); // The button is about to go.
    clear();
  };
  byId("filter-box").open = !matchMedia("(max-width: 640px)").matches;
}

/** Spaces at either end are a slip, unless an item really has them. */
function typed({ value }) {
  const offered = [...byId("items").options].some((option) => option.value === value);
  return offered ? value : value.trim();
}

function drawOffers({ items }) {
  fill(
    byId("items"),
    items.map(({ item }) => el("option", { value: item })),
  );
}

/** An empty number shows what the list on screen was mined with. */
export function drawFilters({ state: { asked }, asking: { query, rank }, view, top, unknown }, include) {
  const refusal = top.error && !top.error.passing ? relabel(top.error.message) : "";
  for (const input of inputs) {
    const { kind, label } = SETTINGS[input.name];
    const inForce = { ...query, ...asked }[input.name];
    const value =
      { switch: isOn(inForce), items: "", number: asked[input.name] ?? "" }[kind] ?? inForce ?? "";
    // What is being typed stays until the state changes.
    if (drawn.get(input) !== value) input[kind === "switch" ? "checked" : "value"] = value;
    drawn.set(input, value);
    if (kind === "number") input.placeholder = (view.tick?.query ?? query)[input.name] ?? "";
    input.classList.toggle("lit", input.name in asked);
    input.ariaInvalid = String(refusal.includes(`“${label}”`));
  }
  if (byId("cohort-label")) byId("cohort-label").hidden = rank !== "contrast";
  const lit = Object.keys(asked).filter((name) => !["rank", "cohort"].includes(name));
  setText(byId("filter-count"), lit.length ? `${lit.length} on` : "");
  byId("clear").hidden = !lit.length;
  const undo = (item) => {
    const kind = unknown.some((one) => one.item === item) ? "button.unknown" : "button";
    const attributes = { value: item, title: "Stop excluding it" };
    return button(kind, attributes, ["× without ", el("bdi", item)], () => include(item));
  };
  redrawn(byId("excluded"), [asked.exclude, unknown], () => (asked.exclude ?? []).map(undo));
}
