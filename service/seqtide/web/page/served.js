// The page's source when a worker or `seqtide explore` serves it. recorded.js is the other.
import { RECENT } from "./series.js";
import { queryString } from "./state.js";

const RETRY_MS = 1500;
const SILENCE_MS = 25_000; // The worker sends something every 10 s.
const STATUS_MS = 12_000; // The worker gives up on Kafka after 10 s, and then says so.
const CUSTOMERS_A_PAGE = 100_000;
const IDLE = "no events have come here lately, and a worker keeps only those of its latest tick";

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** An error is `passing` if the same request may succeed in a moment. */
async function request(address, signal) {
  const response = await fetch(new URL(address, location.origin + location.pathname), { signal }).catch(
    () => null,
  );
  if (response?.ok) return response;
  const problem = await response?.json().catch(() => null);
  const passing = !response || [429, 502, 503].includes(response.status);
  throw Object.assign(new Error(problem?.error ?? "the server did not answer"), {
    passing,
    status: response?.status,
  });
}

const api = (path, parameters) => `api/${path}?${queryString(parameters)}`;

const get = async (path, parameters, signal) =>
  (await request(api(path, parameters), signal ?? AbortSignal.timeout(SILENCE_MS))).json();

/** Reads the stream until it fails, falls silent, or the tab is hidden: a browser has few connections to spare. */
async function listen(list, signal, onTick, onConnection) {
  const own = new AbortController();
  const stop = () => own.abort();
  document.addEventListener("visibilitychange", stop, { signal: own.signal });
  signal.addEventListener("abort", stop, { signal: own.signal });
  let timer = setTimeout(stop, SILENCE_MS);
  try {
    const response = await request(api("stream", { ...list, recent: RECENT }), own.signal);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    onConnection(true);
    for (let rest = "", part; !(part = await reader.read()).done;) {
      clearTimeout(timer);
      timer = setTimeout(stop, SILENCE_MS);
      const lines = part.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      for (const line of lines) if (line.startsWith("data: ")) onTick(JSON.parse(line.slice(6)));
    }
  } finally {
    clearTimeout(timer);
    stop();
  }
}

/** Runs `work` again and again until `signal` aborts, but not in a hidden tab. */
export async function repeat(work, pauseMs, signal) {
  while (!signal?.aborted) {
    if (!document.hidden) await work();
    await sleep(pauseMs);
  }
}

/** `horizonOf` gives the parameters that name the horizon of a place: `{segment, name, end}`. */
function questions(horizonOf) {
  const about = (place, steps, more) => ({ ...horizonOf(place), steps: JSON.stringify(steps), ...more });
  return {
    canMine: true,
    catalogue: async () => Object.assign(...(await Promise.all([get("segments", {}), get("queries", {})]))),
    top: (place, asked, signal) => get("top", { ...horizonOf(place), name: place.name, ...asked }, signal),
    explain: (place, steps, options, signal) =>
      get("explain", about(place, steps, { pairs: 0, ...options }), signal),
    items: (place, like, signal) => get("items", { ...horizonOf(place), like }, signal),

    /** The whole list as parts of one CSV file. */
    async customers(place, steps, options) {
      let address = api(
        "customers",
        about(place, steps, { ...options, format: "csv", count: CUSTOMERS_A_PAGE }),
      );
      const parts = [];
      while (address) {
        const response = await request(address);
        const text = await response.text();
        parts.push(parts.length ? text.slice(text.indexOf("\n") + 1) : text);
        const next = response.headers.get("Link")?.match(/<(.*)>/)[1];
        address = next && `api/${next}`;
      }
      return parts;
    },
  };
}

/** The page asks only about lists that have ticks, so a horizon that is not found is one that has emptied. */
const orIdle =
  (ask) =>
  (...question) =>
    ask(...question).catch((error) => {
      throw error.status === 404 ? new Error(IDLE) : error;
    });

const ofLatest = questions(({ segment }) => ({ segment }));

/** It can be asked only about the latest horizon. */
export const worker = () => ({
  ...ofLatest,
  top: orIdle(ofLatest.top),
  explain: orIdle(ofLatest.explain),
  kind: "worker",
  status: (segment) => get("status", { segment }, AbortSignal.timeout(STATUS_MS)),

  /** After each break the recent ticks come again. */
  follow(list, signal, onTick, onConnection) {
    const attempt = async () => {
      await listen(list, signal, onTick, onConnection).catch(() => {});
      if (!signal.aborted && !document.hidden) onConnection(false);
    };
    repeat(attempt, RETRY_MS, signal);
  },
});

/** It has no ticks, only `periods`, and can be asked about any of them. The last is the whole file. */
export const files = ({ title, periods }) => ({
  ...questions(({ segment, end }) => ({ segment, end })),
  kind: "files",
  title,
  periods,
  follow() {},
});
