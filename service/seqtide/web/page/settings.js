// The settings of a query that a reader can change, by the names that the API and the URL use.

/** Those that `narrow` can be applied to a list that is already mined. */
export const SETTINGS = {
  starts_with: { label: "Starts with", kind: "item", narrows: true },
  containing: { label: "Containing", kind: "item", narrows: true },
  ends_with: { label: "Ends with", kind: "item", narrows: true },
  exclude: { label: "Exclude", kind: "items", narrows: true, limit: true },
  max_gap: { label: "Max gap", kind: "duration", limit: true },
  max_span: { label: "Max span", kind: "duration", limit: true },
  min_length: { label: "Min steps", kind: "number", narrows: true },
  max_length: { label: "Max steps", kind: "number", narrows: true },
  min_support: { label: "Min customers", kind: "number" },
  top: { label: "Top", kind: "number" },
  consecutive: { label: "Back to back", kind: "switch", limit: true },
  distinct: { label: "No item twice", kind: "switch", limit: true },
  collapse_repeats: { label: "Skip repeats", kind: "switch", limit: true },
  cohort: { label: "Customers who took", kind: "item" },
  rank: { label: "Question", kind: "rank" },
};

export const settingsWhere = (test) => Object.keys(SETTINGS).filter((name) => test(SETTINGS[name]));
export const rankOf = (query) => query?.rank ?? "support";
export const isOn = (value) => String(value) === "true";

/** The published query with the reader's changes. Exclusions add up, and "" clears a setting. */
export function changed(published, asked) {
  const exclude = [...new Set([...(published.exclude ?? []), ...(asked.exclude ?? [])])];
  return { ...published, ...asked, exclude };
}

/** The settings that decide what counts as a match. A cohort's item is excluded, as it is from its list. */
export function limitsOf(query) {
  const limits = Object.fromEntries(
    settingsWhere(({ limit }) => limit).map((name) => [name, query[name] ?? ""]),
  );
  const cohort = rankOf(query) === "contrast" && query.cohort ? [query.cohort] : [];
  return { ...limits, exclude: [...(query.exclude ?? []), ...cohort] };
}

/** Each limit that is in force, in words. */
export function limitsInWords(query, isolate) {
  return [
    query.max_gap && `steps at most ${query.max_gap} apart`,
    query.max_span && `all within ${query.max_span}`,
    isOn(query.consecutive) && "back to back",
    isOn(query.distinct) && "no item twice",
    isOn(query.collapse_repeats) && "repeats skipped",
    query.starts_with && `starts with ${isolate(query.starts_with)}`,
    query.containing && `contains ${isolate(query.containing)}`,
    query.ends_with && `ends with ${isolate(query.ends_with)}`,
    query.exclude?.length > 0 && `without ${query.exclude.map(isolate).join(", ")}`,
  ].filter(Boolean);
}

/** A message of the server's, with the page's labels for its flags and parameters. Quoted names stay as they are. */
export function relabel(message) {
  const quotedOrSetting = /'[^']*'|"[^"]*"|--[a-z-]+|\b[a-z]+(?:_[a-z]+)+|^(?:top|cohort)\b/g;
  return message.replace(quotedOrSetting, (found) => {
    const name = found.replace(/^--/, "").replaceAll("-", "_");
    return Object.hasOwn(SETTINGS, name) ? `“${SETTINGS[name].label}”` : found;
  });
}
