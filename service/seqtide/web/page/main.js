// Draws the page from the state in the URL and what the source has given, whenever either changes.
import { actionsOf } from "./actions.js";
import { drawDetail } from "./detail.js";
import { byId, setText } from "./dom.js";
import { exportCsv, exportCustomers, exportJson, exported } from "./export.js";
import { bindFilters, drawFilters } from "./filters.js";
import { counted, isolated } from "./format.js";
import { scheduler } from "./frames.js";
import { drawConnection, drawHeading, drawStepper } from "./heading.js";
import { bindKeys } from "./keys.js";
import { drawList, showMore } from "./list.js";
import { drawEmpty, drawNotices } from "./notices.js";
import { drawQuestions, drawSegments } from "./questions.js";
import { recorded } from "./recorded.js";
import { Scenes } from "./scene.js";
import { files, repeat, worker } from "./served.js";
import { onNavigation } from "./state.js";
import { Strip } from "./strip.js";
import { drawTracked } from "./tracked.js";

const CATALOGUE_MS = 3000;
const STATUS_MS = 1000;

const data = byId("data") && JSON.parse(byId("data").textContent);
const source = !data ? worker() : data.periods ? files(data) : recorded(data);
const isLive = source.kind === "worker";
const redraw = scheduler(draw);
const scenes = new Scenes(source, redraw);
const strip = new Strip();
const actions = { ...actionsOf(() => scene, redraw), download };
let catalogue = null;
let usualSegment = null;
let scene = null;

function draw() {
  if (!catalogue) return drawConnection(strip.reading);
  scene = { ...scenes.current(catalogue, usualSegment), ...strip.reading };
  const { state, view } = scene;
  byId("tick").classList.toggle("single", !isLive && (source.canMine || view.stops.length < 2));
  byId("tick").ariaBusy = String(scene.isAwaited);
  if (isLive) drawConnection(scene);
  drawSegments(catalogue, scene.segment);
  drawQuestions(scene, actions.change);
  drawFilters(scene, actions.include);
  drawHeading(scene);
  drawStepper(scene, actions.goTo);
  drawNotices(scene, actions.replaceItem);
  drawTracked([view.history, scene.ownTracked], actions.toggle);
  drawList(view, state.open, actions.toggle);
  drawEmpty(scene);
  drawDetail(scene, actions);
}

async function download(steps, without) {
  const options = { ...scene.limits, without: without && JSON.stringify(without) };
  await source.customers(scene.place, steps, options).then(exportCustomers, (error) => {
    scene.evidence.error = error;
    redraw();
  });
}

/** Without a choice, the segment is the one that had most customers when the page opened. */
async function loadCatalogue() {
  try {
    catalogue = await source.catalogue();
    usualSegment ??= catalogue.segments.toSorted((a, b) => b.customers - a.customers)[0]?.name ?? null;
  } catch (error) {
    if (!catalogue) strip.take(null, error);
  }
  redraw();
}

/** Before any segment has a tick, any name will do: the strip then shows the miner that it would go to. */
async function loadStatus() {
  if (!catalogue) return;
  const segment = catalogue.field ? (scene?.segment ?? "-") : null;
  await source.status(segment).then(
    (status) => strip.take(status),
    (error) => strip.take(null, error),
  );
  redraw();
}

bindKeys();
bindFilters({ ...actions, offer: (text) => source.items(scene.place, text) }, source.canMine);
onNavigation(redraw);
byId("segment").onchange = ({ target }) => actions.change({ segment: target.value, at: null, open: null });
byId("name").onchange = ({ target }) => actions.change({ name: target.value || null, asked: {} });
byId("csv").onclick = () => exportCsv(exported(scene.view, scene.state.asked));
byId("json").onclick = () => exportJson(exported(scene.view, scene.state.asked));
byId("more").onclick = () => {
  showMore();
  redraw();
};
byId("close").onclick = () => {
  const row = document.querySelector('.row[aria-expanded="true"]') ?? document.querySelector("button.row");
  (row ?? byId("tick")).focus({ preventScroll: true });
  actions.open(null);
};
const omitted = source.omitted && `leaves out ${counted(source.omitted, "earlier tick")}`;
setText(byId("subject"), [source.title && isolated(source.title), omitted].filter(Boolean).join(" · "));
document.title = source.title ? `${source.title} · seqtide` : "seqtide";
byId("links").hidden = !isLive;
await loadCatalogue();
if (isLive) {
  repeat(loadCatalogue, CATALOGUE_MS);
  repeat(loadStatus, STATUS_MS);
}
