// The service's figures.
import { byId, el, fill } from "./dom.js";
import { clock, count, countdown, day, duration, moment, secondsBetween } from "./format.js";

const RATE_READINGS = 8;
const OUTCOMES = {
  match: ["good", "Match"],
  mismatch: ["bad", "Mismatch"],
  unchecked: ["warn", "Unchecked"],
};

export class Strip {
  #readings = [];

  /** The last status, and why the latest request for one failed. */
  reading = { status: null, failure: null };

  /** Takes a status, or the error that came in its place. */
  take(status, error) {
    this.reading = { status: status ?? this.reading.status, failure: error?.message };
    const recent = ({ time }) => secondsBetween(time, status.time) < 2 * RATE_READINGS;
    if (status) this.#readings = [...this.#readings.filter(recent), status].slice(-RATE_READINGS);
    const strip = byId("strip");
    strip.classList.toggle("stale", !status);
    if (!status) return;
    strip.hidden = false;
    const cell = ([name, value, detail, tone = "plain", title = ""]) =>
      el("div", { title }, el("dt", name), el(`dd.value.${tone}`, value), el("dd.quiet", detail));
    fill(strip, cells(status, this.#readings[0]).map(cell));
  }
}

export const reasons = (letters) =>
  Object.entries(letters.reasons)
    .map(([reason, number]) => `${count(number)} ${reason}`)
    .join(", ");

function cells(status, first) {
  const {
    time,
    records,
    lag,
    watermark,
    next_tick,
    live,
    dead_letters: letters,
    reconciliation: check,
  } = status;
  const seconds = secondsBetween(first.time, time);
  const rate = Math.max(0, records - first.records) / seconds;
  const read = Object.values(letters.reasons).reduce((sum, number) => sum + number, 0);
  const [tone, outcome] = OUTCOMES[check?.outcome] ?? ["plain", "None yet"];
  const ago = (iso) => duration(Math.max(1, secondsBetween(iso, time)));
  return [
    [
      "Events a second",
      seconds ? (rate && rate < 10 ? rate.toFixed(1) : count(rate)) : "–",
      `${count(records)} in all`,
    ],
    ["Lag", count(lag), "events waiting"],
    watermark
      ? ["Watermark", clock(watermark), live ? `${ago(watermark)} behind` : `${day(watermark)}, history`]
      : ["Watermark", "–", "not set yet"],
    next_tick && live
      ? ["Next tick", countdown(secondsBetween(watermark, next_tick)), `to ${clock(next_tick)} UTC`]
      : ["Next tick", "–", next_tick ? `when events pass ${moment(next_tick)}` : "waits for events"],
    letters.total
      ? [
          "Dead letters",
          count(letters.total),
          (read < letters.total ? `last ${count(read)}: ` : "") + reasons(letters),
          "warn",
        ]
      : ["Dead letters", "0", "nothing refused"],
    [
      "Reconciliation",
      outcome,
      check
        ? `${ago(check.checked_at)} ago${check.segment ? `, ${check.segment.slice(0, 30)}` : ""}`
        : "run seqtide reconcile",
      tone,
      check?.reason ?? check?.note,
    ],
  ];
}
