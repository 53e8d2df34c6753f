// Numbers and times as text. Times are in UTC, like those of the commands and the topics.

export const count = (number) => Math.round(number).toLocaleString("en-US");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${(100 * (share || 0)).toFixed(share < 0.1 ? 1 : 0)}%`;
export const times = (lift) => `${lift < 10 ? lift.toFixed(1) : count(lift)}×`;
export const spell = (steps) => steps.map((step) => step.join(" + ")).join(" → ");

export const day = (iso) => iso.slice(0, 10);
export const clock = (iso) => iso.slice(11, 19);
export const moment = (iso) => (clock(iso) === "00:00:00" ? day(iso) : `${day(iso)} ${clock(iso)}`);
export const secondsBetween = (earlier, later) => (Date.parse(later) - Date.parse(earlier)) / 1000;

export const period = ({ start, end }) =>
  day(start) === day(end)
    ? `${day(start)} ${clock(start)} to ${clock(end)} UTC`
    : `${moment(start)} to ${moment(end)} UTC`;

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
