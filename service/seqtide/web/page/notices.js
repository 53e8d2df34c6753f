// What the reader must be told about the list on screen, and why there is none.
import { button, byId, el, redrawn } from "./dom.js";
import { count, counted, countdown, isolated, moment, secondsBetween } from "./format.js";
import { quoted } from "./recorded.js";
import { SETTINGS, relabel } from "./settings.js";
import { reasons } from "./strip.js";

const STRAGGLERS = 5;
const MUCH = 0.1;
const MUCH_EXPIRED =
  "Much of the input came too late for any tick. It counts nowhere, and is among the dead letters as expired. " +
  "Send history in time order, before newer events.";

const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}${/[.?]$/.test(text) ? "" : "."}`;

export function drawNotices(scene, replaceItem) {
  const notices = texts(scene).filter(Boolean);
  const misspelt = ({ name, item, nearest }) =>
    el(
      "p.notice.warn",
      `“${SETTINGS[name].label}”: no ${scene.source.canMine ? "" : "listed "}item is named “${isolated(item)}”.`,
      nearest !== undefined && [
        " Did you mean ",
        button("button.link", { value: nearest }, el("bdi", nearest), () => replaceItem(name, item, nearest)),
        "?",
      ],
    );
  redrawn(byId("notices"), [notices, scene.unknown], () => [
    scene.unknown.map(misspelt),
    notices.map(([tone, text]) => el(`p.notice.${tone}`, text)),
  ]);
}

/** [tone, text] pairs. */
function texts({ source, state, asking, view: { tick, from }, status, isAwaited }) {
  const onlyLatest = source.kind === "worker" && asking.isMined;
  const missed = tick && !isAwaited && state.at && tick.end !== state.at;
  const isOutdated = tick && !onlyLatest && status?.generation > (tick.generation ?? 0);
  return [
    ...(status?.warnings ?? []).map((warning) => ["warn", warning]),
    status && isMuchExpired(status) && ["bad", MUCH_EXPIRED],
    isOutdated && ["warn", "This list is from before a rebuild, and no tick has replaced it yet."],
    missed && onlyLatest && ["warn", "A worker can mine only its latest tick again, so this is a later one."],
    missed && !onlyLatest && ["warn", "The tick in this link is not kept, so this is the latest."],
    tick?.end === state.at &&
      onlyLatest && [
        "quiet",
        "This list was mined for you alone, and a link to it opens the latest tick. To share it, save it as CSV or JSON.",
      ],
    from !== undefined && [
      "quiet",
      `${count(tick.patterns.length)} of the ${count(from)} listed patterns pass the filters. ` +
        "Others may be missing, since a report cannot mine again. seqtide explore can.",
    ],
    tick?.complete === false && ["warn", incomplete(tick)],
    tick?.complete !== false &&
      tick?.patterns.length > 0 &&
      tick.note && [tick.expired ? "bad" : "quiet", relabel(tick.note)],
  ];
}

/** A tick's note says it too, but events that all expire bring no tick. The reasons are of the last letters only. */
function isMuchExpired({ records, dead_letters: { total, reasons } }) {
  const read = Object.values(reasons).reduce((sum, number) => sum + number, 0);
  return reasons.expired > STRAGGLERS && (total * reasons.expired) / read >= MUCH * records;
}

function incomplete({ exact_above, note, query }) {
  const bySupport = exact_above !== undefined && (query?.rank ?? "support") === "support";
  const missing = bySupport ? `patterns with ${count(exact_above)} customers or fewer` : "some patterns";
  return `Incomplete: every listed count is true, but ${missing} may be missing. ${relabel(note ?? "")}`;
}

export function drawEmpty(scene) {
  const [text, ...examples] = [whyEmpty(scene)].flat();
  byId("empty").hidden = scene.view.tick?.patterns.length > 0;
  redrawn(byId("empty"), [text, examples], () => [
    el("p", text),
    examples.map((example) => el("pre", { tabindex: 0 }, example)),
  ]);
}

function whyEmpty({ source, state, segment, catalogue, asking, view, top, status, failure, unknown }) {
  const unknownSegment =
    catalogue.segments.length && !catalogue.segments.some(({ name }) => name === segment);
  if (!asking.published) return `There is no list named “${isolated(state.name)}”. Choose another above.`;
  if (asking.lacksCohort) return "Name an item above, to compare the customers who took it with the rest.";
  if (view.from !== undefined) return "No listed pattern passes these filters.";
  const lacksItem = unknown.some(({ name }) => name !== "exclude");
  if (view.tick && lacksItem) return "No pattern can have an item that nobody took.";
  if (view.tick) return relabel(view.tick.note ?? "");
  if (catalogue.field && unknownSegment)
    return `“${isolated(segment)}” has no ticks here. Choose another above.`;
  if (top.error) return sentence(relabel(top.error.message));
  if (top.busy) return "Mining…";
  if (source.kind !== "worker") return "";
  if (failure) return `No tick to show: ${failure}.`;
  return status ? whyNoTick(status) : "Connecting…";
}

function whyNoTick(status) {
  const { records, dead_letters, next_tick, watermark, live } = status;
  if (!records) return howToBegin(status);
  const soFar = `${counted(records, "event")} so far`;
  if (dead_letters.total >= records) return `${soFar}, all dead letters: ${reasons(dead_letters)}.`;
  if (!next_tick) return `${soFar}; the first window opens when every partition has been heard from.`;
  if (live) return `${soFar}; the first window closes in ${countdown(secondsBetween(watermark, next_tick))}.`;
  return `${soFar}; the first window closes when events pass ${moment(next_tick)} UTC, or on seqtide flush.`;
}

function howToBegin({ input_topic, broker, name, fields = {} }) {
  const event = {
    [fields.customer_field ?? "customer"]: "ann",
    [fields.time_field ?? "time"]: "2026-03-01T10:15:00Z",
    [fields.items_field ?? "items"]: ["tea"],
    ...(fields.segment_field && { [fields.segment_field]: "north" }),
  };
  const topic = input_topic === `${name}.transactions` ? [] : ["--input-topic", input_topic.split(",")[0]];
  return [
    `No events yet. Produce messages like this one to ${input_topic}, or send a file. Send history before live events.`,
    JSON.stringify(event),
    ["seqtide", "send", "FILE", "--broker", broker, "--name", name, ...topic].map(quoted).join(" "),
  ];
}
