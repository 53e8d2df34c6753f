// The service's figures, and the reason why there is no tick yet.
import { byId, el, fill } from "./dom.js";
import { clock, count, countdown, counted, day, duration, moment, secondsBetween } from "./format.js";

const RATE_READINGS = 8;
const OUTCOMES = {
  match: ["good", "Match"],
  mismatch: ["bad", "Mismatch"],
  unchecked: ["warn", "Unchecked"],
};

export class Strip {
  #readings = [];
  #error = null;

  /** Takes a status, or the error that came in its place. */
  take(status, error) {
    this.#error = error?.message;
    const recent = ({ time }) => secondsBetween(time, status.time) < 2 * RATE_READINGS;
    if (status) this.#readings = [...this.#readings.filter(recent), status].slice(-RATE_READINGS);
    const strip = byId("strip");
    strip.classList.toggle("stale", !status);
    strip.title = this.#error ?? "";
    if (!status) return;
    strip.hidden = false;
    const cell = ([name, value, detail, tone = "plain", title = ""]) =>
      el("div", { title }, el("dt", name), el(`dd.value.${tone}`, value), el("dd.quiet", detail));
    fill(strip, cells(status, this.#readings[0]).map(cell));
  }

  whyNoTick() {
    const status = this.#readings.at(-1);
    if (this.#error) return `No tick to show: ${this.#error}.`;
    if (!status) return "Connecting…";
    const { records, dead_letters, input_topic, next_tick, watermark, live } = status;
    if (!records) return `No events yet. Send some to the topic ${input_topic}, or try seqtide simulate.`;
    const soFar = `${counted(records, "event")} so far`;
    if (dead_letters.total >= records) return `${soFar}, all dead letters: ${reasons(dead_letters)}.`;
    if (!next_tick) return `${soFar}; the first window opens when every partition has been heard from.`;
    if (live)
      return `${soFar}; the first window closes in ${countdown(secondsBetween(watermark, next_tick))}.`;
    return `${soFar}; the first window closes when events pass ${moment(next_tick)} UTC, or on seqtide send --flush.`;
  }
}

const reasons = (letters) =>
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
      check?.reason,
    ],
  ];
}
