// The page's source when a worker serves it. recorded.js is the other.
import { queryString } from "./address.js";

export const RECENT = 60;
const RETRY_MS = 1500;
const SILENCE_MS = 30_000; // The worker sends something every 10 s.

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function request(path, parameters, signal) {
  const url = new URL(`api/${path}?${queryString(parameters)}`, location.origin + location.pathname);
  const response = await fetch(url, { signal }).catch(() => null);
  if (response?.ok) return response;
  const problem = await response?.json().catch(() => null);
  throw Object.assign(new Error(problem?.error ?? "the worker did not answer"), { status: response?.status });
}

const get = async (path, parameters, signal) =>
  (await request(path, parameters, signal ?? AbortSignal.timeout(SILENCE_MS))).json();

/** Reads the stream until it fails, falls silent, or the tab is hidden: a browser has few connections to spare. */
async function listen(segment, signal, onTick, onConnection) {
  const own = new AbortController();
  const stop = () => own.abort();
  document.addEventListener("visibilitychange", stop, { signal: own.signal });
  signal.addEventListener("abort", stop, { signal: own.signal });
  let timer = setTimeout(stop, SILENCE_MS);
  try {
    const response = await request("stream", { segment, recent: RECENT }, own.signal);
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

export const live = {
  segments: () => get("segments", {}),
  status: (segment) => get("status", { segment }),
  top: (segment, filters, signal) => get("top", { segment, ...filters }, signal),
  explain: (segment, steps, { max_gap, exclude }, signal) =>
    get("explain", { segment, steps: JSON.stringify(steps), max_gap, exclude, next: 5, pairs: 0 }, signal),

  /** After each break the recent ticks come again. */
  follow(segment, signal, onTick, onConnection) {
    const attempt = async () => {
      await listen(segment, signal, onTick, onConnection).catch(() => {});
      if (!signal.aborted) onConnection(false);
    };
    repeat(attempt, RETRY_MS, signal);
  },
};
