// Asks the source for what the state needs, and puts together all that the page draws.
import { Asking } from "./asking.js";
import { Series } from "./series.js";
import { SETTINGS, limitsOf, settingsWhere } from "./settings.js";
import { readState } from "./state.js";
import { choose, question } from "./view.js";

const NEXT_SHOWN = 5;

export class Scenes {
  #source;
  #onChange;
  #following = null;
  #top;
  #explaining;
  #tracking;
  #spelling;
  #view = {};

  /** `onChange` is called whenever an answer or a tick has come. */
  constructor(source, onChange) {
    [this.#source, this.#onChange] = [source, onChange];
    const askings = Array.from({ length: 4 }, () => new Asking(onChange));
    [this.#top, this.#explaining, this.#tracking, this.#spelling] = askings;
  }

  /** The scene as things stand. It starts any request that is due. */
  current(catalogue, usualSegment) {
    const [source, top, state] = [this.#source, this.#top, this.#applicableState()];
    const isLive = source.kind === "worker";
    const segment = catalogue.field ? (state.segment ?? usualSegment) : null;
    const asking = question(state, catalogue, source);
    const exists = Boolean(asking.published) && !(catalogue.field && segment === null);
    const { ticks, connected } = this.#follow(exists ? { segment, name: state.name } : null);

    // A worker is asked about its latest tick, and again at each new one. A rebuild voids its earlier answers.
    const stops = source.periods ?? ticks.entries;
    const stop = (!isLive && stops.find(({ end }) => end === state.at)) || stops.at(-1);
    const place = { segment, name: state.name, end: isLive ? null : stop?.end };
    const occasion = { place, key: [place, stop?.generation], round: exists && stop?.end };

    this.#askTop(state, asking, occasion);
    for (const series of [ticks, top.series, this.#tracking.series]) series.hold(state.at);
    // While another list is mined the last one stays, so that the page does not jump.
    const isAwaited = top.busy && !top.answer && !top.error;
    const chosen = choose(state, asking, ticks, top.series, source.periods);
    const view = (this.#view = isAwaited ? { ...chosen, ...this.#view } : chosen);
    const isPaused = state.at !== null && (asking.isMined || view.tick?.end === state.at);

    const limits = limitsOf(asking.query);
    this.#askEvidence(state, limits, occasion, isPaused);
    if (isLive) this.#askTracked(state, limits, occasion);
    this.#askSpelling(state, occasion);
    return {
      ...{ source, catalogue, state, segment, asking, place, limits },
      ...{ view, top, isLive, isAwaited, isPaused, connected },
      evidence: this.#explaining,
      ownTracked: this.#tracking.series.through(state.at),
      unknown: this.#spelling.answer ?? [],
    };
  }

  /** The state, less the changes that this source cannot apply. */
  #applicableState() {
    const state = readState();
    const applies = ([name]) => this.#source.canMine || SETTINGS[name].narrows;
    return { ...state, asked: Object.fromEntries(Object.entries(state.asked).filter(applies)) };
  }

  /** Listens to one published list, or to none. */
  #follow(list) {
    const key = JSON.stringify(list);
    if (this.#following?.key === key) return this.#following;
    this.#following?.controller.abort();
    const own = (this.#following = { key, controller: new AbortController(), ticks: new Series() });
    const onTick = (tick) => {
      own.ticks.add(tick);
      this.#onChange();
    };
    const onConnection = (connected) => {
      own.connected = connected;
      this.#onChange();
    };
    if (list) this.#source.follow(list, own.controller.signal, onTick, onConnection);
    return own;
  }

  #askTop({ asked, at }, { isMined, lacksCohort, query }, { place, key, round }) {
    const sent = asked.exclude ? { ...asked, exclude: query.exclude } : asked;
    const question = isMined && !lacksCohort ? [key, sent] : null;
    this.#top.want(question, { round, paused: at !== null }, (signal) =>
      this.#source.top(place, sent, signal),
    );
  }

  #askEvidence({ open, at, order }, limits, { place, key, round }, paused) {
    const options = { ...limits, next: NEXT_SHOWN, next_by: order };
    const ask = (signal) => this.#source.explain(place, open, options, signal);
    this.#explaining.want(open && [key, at, open, options], { round, paused }, ask);
  }

  #askTracked({ track }, limits, { place, key, round }) {
    this.#tracking.want(track.length ? [key, track, limits] : null, { round }, async (signal) => {
      const [tracked, options] = [[], { ...limits, next: 0, samples: 0 }];
      for (const steps of track) tracked.push(await this.#source.explain(place, steps, options, signal));
      return { end: tracked[0].end, tracked };
    });
  }

  /** Finds the items in the filters that no transaction holds. Those are looked for again at each tick. */
  #askSpelling({ asked }, { place, key, round }) {
    const named = settingsWhere(({ kind }) => kind.startsWith("item")).flatMap((name) =>
      [asked[name] || []].flat().map((item) => ({ name, item })),
    );
    const paused = !this.#spelling.answer?.length;
    this.#spelling.want(named.length ? [key, named] : null, { round, paused }, async (signal) => {
      const unknown = [];
      for (const { name, item } of named) {
        const nearest = (await this.#source.items(place, item, signal)).items[0]?.item;
        if (nearest !== item) unknown.push({ name, item, nearest });
      }
      return unknown;
    });
  }
}
