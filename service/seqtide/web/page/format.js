// Numbers and times as text. Times are in UTC, like those of the commands and the topics.

export const count = (number) => Math.round(number).toLocaleString("en-US");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const spell = (steps) => steps.map((step) => step.join(" + ")).join(" → ");

/** A name inside a sentence, which a right-to-left script then cannot reorder. */
export const isolated = (name) => `\u2068${name}\u2069`;

/** An expected number of customers. Only none is 0. */
export function about(number) {
  if (number > 0 && number < 0.1) return "<0.1";
  return number < 10 ? String(Number(number.toFixed(1))) : count(number);
}

/** Only all is 100%, and only none is 0%. */
export function percent(share) {
  if (!share) return "0%";
  if (share === 1) return "100%";
  if (share < 0.001) return "<0.1%";
  if (share > 0.999) return ">99.9%";
  return `${(100 * share).toFixed(share < 0.1 || share > 0.99 ? 1 : 0)}%`;
}

/** Observed over expected. */
export function ratio({ observed, expected }) {
  if (!expected) return "–";
  const times = observed / expected;
  if (times === 0 || times >= 10) return `${count(times)}×`;
  return times < 0.01 ? "<0.01×" : `${times.toFixed(times < 0.95 ? 2 : 1)}×`;
}

export const day = (iso) => iso.slice(0, 10);
export const clock = (iso) => iso.slice(11, 19);
export const moment = (iso) => (clock(iso) === "00:00:00" ? day(iso) : `${day(iso)} ${clock(iso)}`);
export const secondsBetween = (earlier, later) => (Date.parse(later) - Date.parse(earlier)) / 1000;

/** A whole file ends 1 µs after its last event. The next second holds the same events, and reads better. */
function readableEnd(end) {
  const isJustAfterAnEvent = /\.\d{3}001Z$/.test(end);
  if (!isJustAfterAnEvent) return end;
  const nextSecond = new Date(Date.parse(`${end.slice(0, 19)}Z`) + 1000);
  return nextSecond.toISOString().replace(".000", "");
}

/** It is never cut short, since a period is copied into `--start` and `--end`. */
export function period({ start, end: exactEnd }) {
  const end = readableEnd(exactEnd);
  const time = (iso) => iso.slice(11, -1).replace(/(\.\d*?)0+$/, "$1");
  const whole = (iso) => (time(iso) === "00:00:00" ? day(iso) : `${day(iso)} ${time(iso)}`);
  return day(start) === day(end)
    ? `${day(start)} ${time(start)} to ${time(end)} UTC`
    : `${whole(start)} to ${whole(end)} UTC`;
}

export function duration(seconds) {
  const units = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
    [1, "s"],
  ];
  const [size, unit] = units.find(([size]) => seconds >= size) ?? [0.001, "ms"];
  const value = seconds / size;
  return `${value < 10 ? Number(value.toPrecision(2)) : count(value)} ${unit}`;
}

/** 3:10, 1:03:10, or days. */
export function countdown(seconds) {
  if (seconds >= 86400) return duration(seconds);
  return new Date(1000 * Math.ceil(Math.max(0, seconds)))
    .toISOString()
    .slice(11, 19)
    .replace(/^0(0:0?)?/, "");
}
