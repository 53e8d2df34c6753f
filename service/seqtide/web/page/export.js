// Saves the list on screen as a file.
import { el } from "./dom.js";
import { spell } from "./format.js";

const TICK = ["segment", "start", "end", "customers", "complete"];
const PATTERN = ["rank", "support", "share", "confidence", "lift", "previous_support", "id"];

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
const cell = (value) =>
  typeof value === "string" ? `"${value.replace(/^[\s=+@-]/, "'$&").replaceAll('"', '""')}"` : (value ?? "");

export function exportCsv(tick) {
  const rows = tick.patterns.map((pattern) => [
    ...TICK.map((name) => tick[name]),
    ...PATTERN.map((name) => pattern[name]),
    spell(pattern.steps),
    JSON.stringify(pattern.steps),
  ]);
  const lines = [[...TICK, ...PATTERN, "pattern", "steps"], ...rows].map(
    (row) => `${row.map(cell).join(",")}\r\n`,
  );
  save(tick, "csv", "text/csv", ["\ufeff", ...lines]); // Without the mark, Excel does not take it for UTF-8.
}

export function exportJson(tick) {
  save(tick, "json", "application/json", [JSON.stringify(tick), "\n"]);
}

function save(tick, suffix, type, parts) {
  const href = URL.createObjectURL(new Blob(parts, { type }));
  el("a", { href, download: `seqtide-${tick.end.slice(0, 19).replaceAll(":", "")}.${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
