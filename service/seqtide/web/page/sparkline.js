// One figure over the last ticks, as a small graph.
import { el } from "./dom.js";

export const TREND_TICKS = 30;

/** From zero, so that noise looks flat. A tick that has no value leaves a gap, not a zero. */
export function sparkline(values, width = 76, height = 24) {
  const has = (value) => Number.isFinite(value);
  const most = Math.max(...values.filter(has)) || 1;
  const [right, base] = [width - 2, height - 1];
  const x = (at) => right - ((values.length - 1 - at) * (right - 2)) / Math.max(1, values.length - 1);
  const y = (value) => base - 1 - ((base - 3) * value) / most;
  const point = (value, at) => (has(value) ? `${has(values[at - 1]) ? "L" : "M"}${x(at)} ${y(value)}h0` : "");
  const under = (value, at) =>
    has(value) && has(values[at - 1])
      ? `M${x(at - 1)} ${base}V${y(values[at - 1])}L${x(at)} ${y(value)}V${base}z`
      : "";
  return el(
    "svg.sparkline",
    { "aria-hidden": true, width, height },
    el("path.area", { d: `M2 ${base}H${right}v1H2z${values.map(under).join("")}` }),
    el("path", { d: values.map(point).join("") }),
    has(values.at(-1)) && el("circle", { cx: right, cy: y(values.at(-1)), r: 2.4 }),
  );
}
