// The choice of segment, of published list, and of question.
import { button, byId, el, fill, redrawn, setText } from "./dom.js";
import { counted, isolated } from "./format.js";
import { rankOf } from "./settings.js";

const customers = (number) => (number === undefined ? "customers" : counted(number, "customer"));

/**
 * Each rank in a reader's words: its name, what it lists, and the titles of its two columns.
 * A rank that compares two `sides` names them, and has words for a pattern that `only` the first has.
 */
export const QUESTIONS = {
  support: {
    title: "Most common",
    lists: () => "The steps that the most customers took, in this order.",
    columns: ["Customers", "vs chance"],
  },
  surprise: {
    title: "Stands out",
    lists: ({ ends_with }) =>
      (ends_with
        ? `What makes ${isolated(ends_with)} likelier or rarer than chance would have it.`
        : "Steps after which the last one is likelier than chance would have it.") +
      " That is association, not cause.",
    columns: ["Customers", "vs chance"],
  },
  trend: {
    title: "Changing",
    lists: (_, [newer, older]) =>
      `What the ${customers(newer)} of the period's newer half did more, or less, ` +
      `than the ${customers(older)} of its older half.`,
    columns: ["Customers lately", "vs before"],
    sides: ["of the newer half", "the older half"],
    only: "only lately",
  },
  contrast: {
    title: "Compare",
    lists: ({ cohort }, [those]) =>
      `What the ${customers(those)} who took ${cohort ? isolated(cohort) : "an item"} did more, or less, ` +
      "than the rest. If they are heavier users, they do more of most things.",
    columns: ["Of those customers", "vs the rest"],
    sides: ["who took the item", "the rest"],
    only: "only they",
  },
};

/** A question opens a published list where one answers it, since that has a past. Otherwise it is mined. */
export function drawQuestions(
  { state, asking: { rank: shown }, catalogue: { queries }, source: { canMine } },
  change,
) {
  const ownFirst = queries.toSorted(
    (a, b) => ((b.name ?? null) === state.name) - ((a.name ?? null) === state.name),
  );
  const { rank: _, cohort: __, ...kept } = state.asked;
  const tab = ([rank, { title }]) => {
    const published = ownFirst.find(({ query }) => rankOf(query) === rank);
    const list = published ? { name: published.name ?? null, asked: kept } : { asked: { ...kept, rank } };
    const choose = () => rank !== shown && change({ ...list, open: null });
    const attributes = { value: rank, "aria-pressed": rank === shown };
    return (published || canMine) && button("button", attributes, title, choose);
  };
  redrawn(byId("questions"), [state.name, state.asked, queries], () => Object.entries(QUESTIONS).map(tab));
  const names = queries.map(({ name }) => name ?? "");
  byId("name-label").hidden = queries.length < 2 && state.name === null;
  drawOptions(byId("name"), names, state.name ?? "", (name) => name || "(main)");
}

export function drawSegments({ field, segments }, chosen) {
  byId("segment-label").hidden = !field || chosen === null;
  setText(byId("segment-field"), field ?? "");
  const names = segments.map(({ name }) => name);
  if (chosen !== null) drawOptions(byId("segment"), names, chosen, (name) => name);
}

function drawOptions(select, known, chosen, label) {
  const names = [...new Set([...known, chosen])];
  if (names.length !== select.length || names.some((name, at) => select[at].value !== name)) {
    fill(
      select,
      names.map((name) => el("option", { value: name }, label(name))),
    );
  }
  if (select.value !== chosen) select.value = chosen;
}
