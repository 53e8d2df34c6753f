"""The data: public sets, and generated shapes that the miner was not tuned on. All randomness is seeded."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from seqtide.events import Events
from seqtide.files import read
from seqtide.settings import Fields
from seqtide.units import DAY, MILLISECOND

SPAN = 100 * DAY
PUBLIC = ["bms2", "kosarak70k", "msnbc", "sign", "online_retail", "quest100k"]


def public(folder: Path, name: str) -> Events:
    """A public set, with times from 0 to SPAN. Sessions with no times start at random."""
    (path,) = folder.glob(f"{name}.*")
    events = read(path, Fields(), print)
    if path.suffix == ".parquet":
        time = events.time - events.time.min()
        return replace(events, time=(time * (SPAN / (time.max() + 1))).astype(np.int64))
    starts = np.random.default_rng(0).integers(0, SPAN - DAY // 24, len(events.customer_names))
    return replace(events, time=starts[events.customer] + events.time // 1000)


def sessions(
    lengths: np.ndarray, size: np.ndarray, item: np.ndarray, starts: np.ndarray, pace: int
) -> Events:
    """Customer c has `lengths[c]` transactions, `pace` apart."""
    customer = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    step = np.arange(len(customer)) - (np.cumsum(lengths) - lengths)[customer]
    names = [f"c{n}" for n in range(len(lengths))], [f"i{n}" for n in range(int(item.max()) + 1)]
    return Events(
        *names, customer, starts[customer] + step * pace, size.astype(np.int32), item.astype(np.int32)
    )


def zipf(rng: np.random.Generator, items: int, size: int) -> np.ndarray:
    """Item n has a chance of about 1 / n."""
    return np.exp(rng.random(size) * np.log(items + 1)).astype(np.int32) - 1


def clicks(occurrences: int = 2_000_000, items: int = 1_000_000, seed: int = 1) -> Events:
    """Sessions of about ten clicks on Zipf pages."""
    rng = np.random.default_rng(seed)
    lengths = rng.geometric(0.1, occurrences // 10)
    total, starts = int(lengths.sum()), np.sort(rng.integers(0, SPAN - DAY // 24, len(lengths)))
    return sessions(lengths, np.ones(total), zipf(rng, items, total), starts, MILLISECOND)


def window(occurrences: int, day: int) -> Events:
    """New customers' clicks on 100,000 pages, within one day from the epoch."""
    events = clicks(occurrences, 100_000, seed=day)
    starts = events.time[np.searchsorted(events.customer, events.customer)]
    time = day * DAY + starts // (SPAN // DAY) + events.time - starts
    return replace(events, customer_names=[f"{day}-{name}" for name in events.customer_names], time=time)


def baskets() -> Events:
    """2,000 households that shop all the time: histories of 40 to 200 baskets of about 6 from 2,000 items."""
    rng = np.random.default_rng(2)
    lengths = rng.integers(40, 200, 2_000)
    size = rng.poisson(5, lengths.sum()) + 1
    item = (2_000 * rng.random(size.sum()) ** 1.5).astype(np.int32)
    return sessions(lengths, size, item, rng.integers(0, SPAN // 2, len(lengths)), SPAN // 400)


def process_log() -> Events:
    """50,000 cases of 30 activities. Each follows one of 40 variants, so many patterns tie."""
    rng = np.random.default_rng(3)
    variants = [np.sort(rng.choice(30, rng.integers(6, 15), replace=False)) for _ in range(40)]
    cases = [variants[n] for n in zipf(rng, 40, 50_000)]
    lengths, item = np.array(list(map(len, cases))), np.concatenate(cases)
    return sessions(
        lengths, np.ones(len(item)), item, rng.integers(0, SPAN - DAY // 24, len(cases)), MILLISECOND
    )


GENERATED: dict[str, Callable[[], Events]] = {
    "baskets": baskets,
    "clicks": clicks,
    "process log": process_log,
}
