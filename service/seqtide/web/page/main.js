// Holds the page's state, and draws it whenever the source or the reader changes it.
import { readAddress, writeAddress } from "./address.js";
import { Asking } from "./asking.js";
import { drawDetail } from "./detail.js";
import { byId, setText } from "./dom.js";
import { exportCsv, exportJson } from "./export.js";
import { bindFilters, drawSegments, setFilters, suggest } from "./filters.js";
import { drawConnection, drawHeading, drawStepper } from "./heading.js";
import { bindKeys } from "./keys.js";
import { drawList, showMore } from "./list.js";
import { RECENT, live, repeat } from "./live.js";
import { recorded } from "./recorded.js";
import { Strip } from "./strip.js";
import { choose, notices } from "./view.js";

const source = byId("data") ? recorded(JSON.parse(byId("data").textContent)) : live;
const isLive = source === live;
const strip = new Strip();
const top = new Asking(redraw);
const explaining = new Asking(redraw);
let chosen = readAddress();
let catalogue = null;
let following = null;
let ticks = [];
let connected = null;
let view = {};
let frame = null;

function change(changes) {
  writeAddress((chosen = { ...chosen, ...changes }));
  draw();
}

function redraw() {
  frame ??= requestAnimationFrame(draw);
}

/** The recent ones, and the one that the reader stopped at. */
const kept = (list) => list.filter(({ end }, at) => at >= list.length - RECENT || end === chosen.at);

/** Listens to the chosen segment; at first, to the one with most customers. */
function follow() {
  const busiest = catalogue.segments.reduce(
    (a, b) => (b.customers > a.customers ? b : a),
    catalogue.segments[0],
  );
  const segment = (chosen.segment = catalogue.field ? (chosen.segment ?? busiest?.name ?? null) : null);
  drawSegments(catalogue, segment);
  if (following?.segment === segment || (catalogue.field && segment === null)) return;
  following?.controller.abort();
  [following, ticks] = [{ segment, controller: new AbortController() }, []];
  const onTick = (tick) => {
    if (ticks.some(({ end }) => end === tick.end)) return;
    ticks = kept([...ticks, tick].sort((a, b) => Date.parse(a.end) - Date.parse(b.end)));
    redraw();
  };
  source.follow(segment, following.controller.signal, onTick, (now) => {
    connected = now;
    redraw();
  });
}

/** Only the latest horizon can be asked about, so a reader who has stopped at a tick causes no more rounds. */
function ask(stopped) {
  const { segment, filters, open, at } = chosen;
  const latest = ticks.at(-1);
  const sent = { ...filters, exclude: [...(latest?.query?.exclude ?? []), ...(filters.exclude ?? [])] };
  const filtered = isLive && Object.keys(filters).length > 0;
  top.want(filtered ? [segment, filters] : null, (!stopped || at === latest.end) && latest?.end, (signal) =>
    source.top(segment, sent, signal),
  );
  top.answers = kept(top.answers);
  const round = stopped && explaining.answers.length ? null : latest?.end;
  explaining.want(open && [segment, open, sent.max_gap, sent.exclude], round, (signal) =>
    source.explain(segment, open, sent, signal),
  );
  explaining.answers = explaining.answers.slice(-1);
}

function draw() {
  frame = null;
  if (catalogue) follow();
  const stopped = ticks.some(({ end }) => end === chosen.at);
  ask(stopped);
  view = choose(ticks, chosen, top.answers);
  const { tick } = view;
  if (tick) suggest(ticks.at(-1));
  if (connected !== null) drawConnection(connected, stopped);
  byId("tick").classList.toggle("single", !isLive && ticks.length < 2);
  byId("tick").ariaBusy = String(top.busy && !top.answers.length);
  drawHeading(tick, notices(view, chosen.at, top, isLive));
  drawStepper(ticks, chosen.at, isLive, (at) => change({ at }));
  drawList(view, chosen.open, open);
  drawEmpty();
  const canOpen = (steps) => isLive || source.explains(chosen.segment, steps);
  drawDetail({
    steps: chosen.open,
    tick,
    stopped,
    found: explaining.answers[0],
    error: explaining.error,
    canOpen,
    onOpen: open,
  });
}

function drawEmpty() {
  const { tick, narrowed } = view;
  const none = top.busy ? "Mining…" : "No listed pattern passes these filters.";
  const why = tick
    ? narrowed
      ? none
      : tick.note
    : isLive
      ? strip.whyNoTick()
      : "This report has no such segment.";
  byId("empty").hidden = tick?.patterns.length > 0;
  setText(byId("empty"), why ?? "");
}

function open(steps) {
  change({ open: JSON.stringify(steps) === JSON.stringify(chosen.open) ? null : steps });
}

async function loadCatalogue() {
  await source.segments().then(
    (found) => (catalogue = found),
    (error) => catalogue || strip.take(null, error),
  );
  redraw();
}

/** Before any segment has a tick, any name will do: the strip then shows the miner that it would go to. */
async function loadStatus() {
  if (!catalogue) return;
  const segment = catalogue.field ? (chosen.segment ?? "-") : null;
  await source.status(segment).then(
    (status) => strip.take(status),
    (error) => strip.take(null, error),
  );
  drawEmpty();
}

/** A narrowed list is no top k, and its export says so. */
const exported = () =>
  view.narrowed === undefined
    ? view.tick
    : {
        ...view.tick,
        complete: false,
        exact_above: view.tick.customers,
        note: "Narrowed by the page's filters.",
      };

bindKeys();
bindFilters((filters) => change({ filters }), isLive);
setFilters(chosen.filters);
onhashchange = () => {
  setFilters((chosen = readAddress()).filters);
  draw();
};
byId("segment").onchange = ({ target }) => change({ segment: target.value, at: null, open: null });
byId("csv").onclick = () => exportCsv(exported());
byId("json").onclick = () => exportJson(exported());
byId("more").onclick = () => {
  showMore();
  draw();
};
byId("close").onclick = () => {
  document.querySelector('.row[aria-expanded="true"]')?.focus({ preventScroll: true });
  change({ open: null });
};
setText(byId("subject"), source.title ?? "");
document.title = source.title ? `${source.title} · seqtide` : "seqtide";
byId("links").hidden = !isLive;
await loadCatalogue();
if (isLive) {
  repeat(loadCatalogue, 3000);
  repeat(loadStatus, 1000);
}
