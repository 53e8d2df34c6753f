// The choice of segment, of published list, and of question.
import { button, byId, el, fill, redrawn, setText } from "./dom.js";
import { isolated } from "./format.js";
import { rankOf } from "./settings.js";

/** Each rank in a reader's words: its name, what it lists, and the titles of its two columns. */
export const QUESTIONS = {
  support: {
    title: "Most common",
    lists: () => "The steps that most customers took, in this order.",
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
    lists: () =>
      "What the newer half of the period did more, or less, than the older half leads one to expect.",
    columns: ["Customers lately", "vs before"],
  },
  contrast: {
    title: "Compare",
    lists: ({ cohort }) =>
      `What customers who took ${cohort ? isolated(cohort) : "an item"} did more, or less, than the rest.`,
    columns: ["Of those customers", "vs the rest"],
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
    const changes = published ? { name: published.name ?? null, asked: kept } : { asked: { ...kept, rank } };
    const attributes = { value: rank, "aria-pressed": rank === shown };
    return (
      (published || canMine) && button("button", attributes, title, () => rank !== shown && change(changes))
    );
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
