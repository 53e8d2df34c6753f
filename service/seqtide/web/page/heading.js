// What stands above the list: the period, the notices, and the controls that step through ticks.
import { byId, el, fill, setText } from "./dom.js";
import { count, counted, period } from "./format.js";

export function drawHeading(tick, notices) {
  const facts = tick && [
    counted(tick.customers, "customer"),
    counted(tick.transactions, "transaction"),
    tick.late && `${count(tick.late)} late`,
    tick.expired && `${count(tick.expired)} expired`,
  ];
  setText(byId("period"), tick ? period(tick) : "Patterns");
  setText(byId("facts"), facts?.filter(Boolean).join(" · ") ?? "");
  byId("export").hidden = !tick;
  if (byId("notices").textContent !== notices.map(([, text]) => text).join("")) {
    fill(
      byId("notices"),
      notices.map(([tone, text]) => el(`p.notice.${tone}`, text)),
    );
  }
}

/** `goTo` takes the end of a tick, or null to follow the latest. */
export function drawStepper(ticks, at, isLive, goTo) {
  const last = ticks.length - 1;
  const stopped = ticks.findIndex(({ end }) => end === at);
  const index = stopped < 0 ? last : stopped;
  const go = (to) => goTo(to >= last ? null : ticks[Math.max(0, to)].end);
  byId("stepper").hidden = ticks.length < (isLive ? 1 : 2);
  if (!ticks.length) return;
  Object.assign(byId("slider"), {
    max: last,
    value: index,
    oninput: ({ target }) => go(Number(target.value)),
  });
  byId("slider").setAttribute("aria-valuetext", period(ticks[index]));
  Object.assign(byId("earlier"), { ariaDisabled: String(index === 0), onclick: () => go(index - 1) });
  Object.assign(byId("later"), { ariaDisabled: String(index === last), onclick: () => go(index + 1) });
  Object.assign(byId("pause"), { hidden: !isLive, onclick: () => goTo(at ? null : ticks[last].end) });
  setText(byId("pause"), at ? "Resume" : "Pause");
}

export function drawConnection(connected, stopped) {
  const [tone, text] = !connected
    ? ["bad", "Reconnecting…"]
    : stopped
      ? ["warn", "Paused"]
      : ["good", "Live"];
  Object.assign(byId("connection"), { hidden: false, className: tone });
  setText(byId("connection"), text);
}
