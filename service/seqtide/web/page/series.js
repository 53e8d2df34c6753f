// Answers that differ only in their horizon, oldest first: a list's ticks, or one question asked at each.

export const RECENT = 60;

export class Series {
  entries = [];
  #held = 0;

  /** An entry of a higher generation comes from a rebuild, and replaces all before it. */
  add(entry) {
    const newer = (entry.generation ?? 0) - (this.entries.at(-1)?.generation ?? 0);
    if (newer < 0) return;
    if (newer > 0) [this.entries, this.#held] = [[], 0];
    if (this.entries.some(({ end }) => end === entry.end)) return;
    this.entries = [...this.entries, entry].sort((a, b) => Date.parse(a.end) - Date.parse(b.end));
    const firstRecent = this.entries.length - RECENT;
    this.entries = this.entries.filter((_, index) => index < this.#held || index >= firstRecent);
  }

  /** While the reader is stopped `at` an entry, all that they could reach on stopping stays, however old. */
  hold(at) {
    const index = this.entries.findIndex(({ end }) => end === at);
    this.#held = index < 0 ? 0 : Math.max(this.#held || this.entries.length, index + 1);
  }

  /** The entries up to the one that ends `at`, or all of them if none does. */
  through(at) {
    const index = this.entries.findIndex(({ end }) => end === at);
    return index < 0 ? this.entries : this.entries.slice(0, index + 1);
  }
}
