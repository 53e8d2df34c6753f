// What stands above the list: the period, the controls that step through ticks, and the state of the connection.
import { byId, setText } from "./dom.js";
import { count, counted, isolated, period } from "./format.js";
import { QUESTIONS } from "./questions.js";
import { limitsInWords, rankOf } from "./settings.js";

export function drawHeading({ view: { tick }, asking, source, unknown }) {
  const query = tick?.query ?? asking.query;
  const exclude = tick?.query?.exclude?.filter((name) => !unknown.some(({ item }) => item === name));
  const facts = tick && [
    tick.end === source.periods?.at(-1).end && "The whole file",
    counted(tick.customers, "customer"),
    counted(tick.transactions, "transaction"),
    tick.late && `${count(tick.late)} late`,
    tick.expired && `${count(tick.expired)} expired`,
    ...limitsInWords({ ...tick.query, exclude }, isolated),
  ];
  setText(byId("period"), tick ? period(tick) : "Patterns");
  setText(byId("facts"), facts?.filter(Boolean).join(" · ") ?? "");
  setText(byId("lists"), QUESTIONS[rankOf(query)]?.lists(query, tick?.sides ?? []) ?? "");
  byId("export").hidden = !tick;
}

/** `goTo` takes the end of a stop, or null for the last, which on a worker follows the latest tick. */
export function drawStepper({ view: { stops }, state: { at }, isPaused, isLive }, goTo) {
  const last = stops.length - 1;
  const stopped = stops.findIndex(({ end }) => end === at);
  const index = stopped < 0 ? last : stopped;
  const go = (to, gesture) => goTo(to >= last ? null : stops[Math.max(0, to)].end, gesture);
  byId("stepper").hidden = stops.length < (isLive ? 1 : 2);
  if (!stops.length) return;
  const oninput = ({ target }) => go(Number(target.value), "slider");
  Object.assign(byId("slider"), { max: last, value: index, oninput, ariaValueText: period(stops[index]) });
  Object.assign(byId("earlier"), {
    ariaDisabled: String(index === 0),
    onclick: () => index > 0 && go(index - 1),
  });
  Object.assign(byId("later"), {
    ariaDisabled: String(index === last),
    onclick: () => index < last && go(index + 1),
  });
  Object.assign(byId("pause"), { hidden: !isLive, onclick: () => goTo(isPaused ? null : stops[last].end) });
  setText(byId("pause"), isPaused ? "Resume" : "Pause");
}

/** "Live" is said only while the stream is open and the service answers. `failure` is why it does not. */
export function drawConnection({ connected, failure, isPaused, status }) {
  const [tone, text] = [
    [connected === false, "bad", "Reconnecting…"],
    [failure, "bad", "Stalled"],
    [isPaused, "warn", "Paused"],
    [!status, "quiet", "Connecting…"],
    [status?.warnings?.length, "warn", "Needs a look"],
    [!status?.watermark, "quiet", "Waiting"],
    [!status?.live, "quiet", "History"],
    [true, "good", "Live"],
  ]
    .find(([holds]) => holds)
    .slice(1);
  Object.assign(byId("connection"), { hidden: false, className: tone });
  setText(byId("connection"), text);
  setText(byId("alarm"), failure ? `This list may be out of date: ${failure}.` : "");
}
