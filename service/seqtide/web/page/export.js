// Saves the list on screen, or a pattern's customers, as a file.
import { el } from "./dom.js";
import { spell } from "./format.js";

const TICK = ["segment", "name", "start", "end", "customers", "complete", "note"];
const PATTERN = [
  "rank",
  "support",
  "share",
  "confidence",
  "lift",
  "observed",
  "expected",
  "score",
  "previous_support",
  "id",
];
const BYTE_ORDER_MARK = "\ufeff"; // Without it, Excel does not take the text for UTF-8.

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
const cell = (value) =>
  typeof value === "string" ? `"${value.replace(/^[\s'=+@-]/, "'$&").replaceAll('"', '""')}"` : (value ?? "");

/** A narrowed list is no top k, and its export says so. */
export function exported({ tick, from }, asked) {
  if (from === undefined) return tick;
  const note = `Narrowed from ${from} patterns by the page's filters: ${JSON.stringify(asked)}`;
  return { ...tick, complete: false, exact_above: tick.customers, note };
}

export function exportCsv(tick) {
  const rows = tick.patterns.map((pattern) => [
    ...TICK.map((name) => tick[name]),
    ...PATTERN.map((name) => pattern[name]),
    spell(pattern.steps),
    JSON.stringify(pattern.steps),
    JSON.stringify(tick.query),
  ]);
  const lines = [[...TICK, ...PATTERN, "pattern", "steps", "query"], ...rows].map(
    (row) => `${row.map(cell).join(",")}\r\n`,
  );
  save(`${stem(tick)}.csv`, "text/csv", [BYTE_ORDER_MARK, ...lines]);
}

export function exportJson(tick) {
  save(`${stem(tick)}.json`, "application/json", [JSON.stringify(tick), "\n"]);
}

export function exportCustomers(parts) {
  save("seqtide-customers.csv", "text/csv", [BYTE_ORDER_MARK, ...parts]);
}

const stem = ({ end }) => `seqtide-${end.slice(0, 19).replaceAll(":", "")}`;

function save(download, type, parts) {
  const href = URL.createObjectURL(new Blob(parts, { type }));
  el("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
