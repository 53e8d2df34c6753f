import gc
import json
import random
import weakref

import numpy as np
import pytest

from messages import NOON, TIME, decode, outcomes
from seqtide.decoding import (
    MAX_DEPTH,
    MAX_ITEMS,
    MAX_MESSAGE_BYTES,
    MAX_NAME_LENGTH,
    MAX_SEGMENT_LENGTH,
    Decoder,
    Reason,
)
from seqtide.errors import InputError
from seqtide.settings import Fields
from seqtide.units import DAY, HOUR, MINUTE


def message(**changes):
    event = {"customer": "ann", "time": TIME, "items": ["tea"]} | changes
    return json.dumps({key: value for key, value in event.items() if value is not ...}).encode()


def nested(depth):
    return message()[:-1] + b', "x": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


def padded(size):
    return message(pad="x" * (size - len(message(pad=""))))


GOOD = [
    (message(), "ann", ["tea"]),
    (message(customer=7, items=[7, 7.0, "7", "007", "7.0"]), "7", ["7", "7", "7", "007", "7.0"]),
    (message(customer=7.0, items=0), "7", ["0"]),
    (message(customer=2**70, items=[-0.0]), str(2**70), ["0"]),
    (message(items="tea"), "ann", ["tea"]),
    (message(items=..., item="jam"), "ann", ["jam"]),
    (message(items=None, item=["jam"]), "ann", ["jam"]),
    (message(item={"ignored": 1}), "ann", ["tea"]),
    (message(items=[]), "ann", []),
    (message(time=..., Time=TIME), "ann", ["tea"]),
    (message(customer=..., **{" Customer": "bob"}), "bob", ["tea"]),
    (b"\xef\xbb\xbf" + message(), "ann", ["tea"]),
    (message(customer="é" * MAX_NAME_LENGTH), "é" * MAX_NAME_LENGTH, ["tea"]),
    (message(items=["a"] * MAX_ITEMS), "ann", ["a"] * MAX_ITEMS),
    (message(note="[" * 1000), "ann", ["tea"]),
    (nested(MAX_DEPTH), "ann", ["tea"]),
    (padded(MAX_MESSAGE_BYTES), "ann", ["tea"]),
]
BAD = {
    Reason.TOMBSTONE: [None],
    Reason.NOT_UTF8: [b"\xff\xfe", message().replace(b"ann", b"\xe9")],
    Reason.NOT_JSON: [b"", b"{", message() * 2, message(customer=float("nan")), message(customer="\ud800")],
    Reason.AVRO: [b"\x00\x00\x00\x00\x07\x06ann"],
    Reason.MISSING_FIELD: [
        message(**{field: value}) for field in ("customer", "time", "items") for value in (..., None)
    ]
    + [message(customer=""), message(items="")],
    Reason.WRONG_TYPE: [
        b"[1]",
        b"null",
        *(message(customer=value) for value in (True, 7.5, 1e20, ["ann"], {})),
        *(message(items=value) for value in (False, {}, [["tea"]], ["tea", None], ["tea", ""], [1, True])),
        *(message(time=value) for value in (True, False, [], {"a": 1})),
    ],
    Reason.BAD_TIME: [message(time=value) for value in ("", "soon", "x" * 9999, 1e300, 10**30, "9999-01-01")],
    Reason.TOO_LARGE: [
        message(customer="x" * (MAX_NAME_LENGTH + 1)),
        message(items=[10**MAX_NAME_LENGTH]),
        message(items=["a"] * (MAX_ITEMS + 1)),
        nested(MAX_DEPTH + 1),
        nested(200_000),
        padded(MAX_MESSAGE_BYTES + 1),
    ],
}


def short(value):
    return repr(value)[:40]


@pytest.mark.parametrize(("value", "customer", "items"), GOOD, ids=short)
def test_accepts(value, customer, items):
    assert decode(value) == [(customer, NOON, items)]


@pytest.mark.parametrize(("reason", "value"), [(r, value) for r in BAD for value in BAD[r]], ids=short)
def test_a_bad_message_costs_no_neighbour(reason, value):
    before, rejected, after = decode(message(), value, message(customer="bob"))
    assert (before, after) == (("ann", NOON, ["tea"]), ("bob", NOON, ["tea"]))
    assert rejected[0] == reason
    assert len(rejected[1]) < 200


@pytest.mark.parametrize("time", ["2026-13-01T10:15:00Z", "2026-02-30T10:15:00Z", "2026-03-01T10:15:60Z"])
def test_an_impossible_time_deep_in_a_large_batch_costs_no_other(time):
    found = Decoder(Fields()).decode([message()] * 9_000 + [message(time=time)] + [message()] * 2_000)
    assert [(bad.row, bad.reason) for bad in found.rejections] == [(9_000, Reason.BAD_TIME)]
    assert found.events.time.tolist() == [NOON] * 11_000


@pytest.mark.parametrize("settings", [{}, {"where": "time > 3", "define": ["item=items || 'x'"]}])
def test_bad_messages_leave_no_cycle_that_holds_their_batch(settings):
    class Batch(list):
        """A plain list can have no weak reference."""

    batch = Batch([message(), *(value for values in BAD.values() for value in values)])
    kept = weakref.ref(batch)
    gc.disable()
    try:
        assert Decoder(Fields.load(settings)).decode(batch).rejections
        del batch
        assert kept() is None
    finally:
        gc.enable()


def test_an_empty_batch():
    assert decode() == []


def test_an_event_with_no_time_is_rejected_with_the_fields_that_it_has():
    values = (
        message(time=..., timestamp=TIME, cart=[{"sku": 1}]),
        message(),
        message(time=None),
        message(time=0),
    )
    found = decode(*values, stamps=np.array([5, 6, 7, 8]))
    assert found[0] == (
        Reason.MISSING_FIELD,
        "'time' is missing or null; --time-field names another field. "
        "Fields found: 'customer', 'items', 'timestamp', 'cart.sku'",
    )
    assert [found[1][1], found[2][0], found[3][1]] == [NOON, Reason.MISSING_FIELD, 0]


def test_the_list_of_fields_found_is_short():
    ((_, text),) = decode(message(time=..., **{f"{n}\n" * 20: n for n in range(2_000)}))
    assert len(text) < 500
    assert text.isprintable()


def test_a_repeated_hour_is_read_by_the_records_timestamp():
    first = int(np.datetime64("2026-10-25T00:30", "us").astype(int))
    delays = [-MINUTE, 29 * MINUTE, 31 * MINUTE, HOUR, 3 * HOUR, 30 * DAY]
    local = [message(time="2026-10-25 02:30:00")] * len(delays)
    for values in (local, [*local[1:], message(time="20261025T0230")]):
        found = decode(*values, stamps=first + np.array(delays), timezone="Europe/Rome")
        assert [time - first for _, time, _ in found] == [0, 0, HOUR, HOUR, HOUR, 0]
    others = [message(time=time) for time in ("2026-10-25T02:30+02:00", "2026-10-25 01:59")]
    found = decode(*others, stamps=np.full(2, first + HOUR), timezone="Europe/Rome")
    assert [time - first for _, time, _ in found] == [0, -31 * MINUTE]


def test_dotted_paths():
    paths = {"customer_field": "by.id", "time_field": "by.meta.at", "items_field": "cart.skus"}
    documents = [
        {"by": {"id": 1, "meta": {"at": TIME}}, "cart": {"skus": [2]}},
        {"By": {"ID": 1, "meta": {"At": TIME}}, "cart": {"skus": 2}},
        {"by.id": 1, "by.meta.at": TIME, "cart.skus": [2]},
        {"by": 1, "cart": {"skus": [2]}},
    ]
    *good, bad = decode(*(json.dumps(d).encode() for d in documents), **paths)
    assert good == [("1", NOON, ["2"])] * 3
    assert bad[0] == Reason.MISSING_FIELD


@pytest.mark.parametrize("settings", [{"time_field": "Customer"}, {"items_field": "customer.cart"}])
def test_fields_must_differ(settings):
    with pytest.raises(InputError, match="different fields"):
        Decoder(Fields(**settings))


@pytest.mark.parametrize("field", ["Customer", "time", "items.shop"])
def test_the_segment_is_a_field_of_its_own(field):
    with pytest.raises(InputError, match="--segment-field"):
        Decoder(Fields(segment_field=field))


SEGMENTS = [
    *((message(at={"shop": value}), "7") for value in (7, 7.0, "7")),
    (message(at={"shop": "007"}), "007"),
    (message(At={" SHOP": "north"}), "north"),
    (message(**{"at.shop": "south"}), "south"),
    (message(at={"shop": "é" * MAX_SEGMENT_LENGTH}), "é" * MAX_SEGMENT_LENGTH),
    *((message(at=at), Reason.MISSING_FIELD) for at in (..., 1, {}, {"shop": None}, {"shop": ""})),
    *((message(at={"shop": value}), Reason.WRONG_TYPE) for value in (True, 7.5, ["a"])),
    (message(at={"shop": "x" * (MAX_SEGMENT_LENGTH + 1)}), Reason.TOO_LARGE),
    (message(at={"shop": 10**MAX_SEGMENT_LENGTH}), Reason.TOO_LARGE),
    (message(at={"shop": "west"}, time="soon"), Reason.BAD_TIME),
]


def test_segments_alone_and_among_others():
    decoder, rng = Decoder(Fields(segment_field="at.shop")), random.Random(2)
    for batch in [[case] for case in SEGMENTS] + [rng.choices(SEGMENTS, k=8) for _ in range(100)]:
        values, wanted = zip(*batch, strict=True)
        decoded = decoder.decode(values)
        events, rows, rejections = decoded.events, decoded.rows, decoded.rejections
        found = {row: reason for row, reason, _ in rejections}
        found |= {row: events.segment_names[code] for row, code in zip(rows, events.segment, strict=True)}
        assert found == dict(enumerate(wanted))
        assert len(set(events.segment_names)) == len(events.segment_names)


def test_no_segment_field_means_no_segments():
    events = Decoder(Fields()).decode([message(segment="north"), b"{"]).events
    assert (events.segment_names, events.segment) == ([], None)


@pytest.mark.parametrize("settings", [{}, {"timezone": "Europe/Rome"}, {"time_format": "%Y%m%d"}])
def test_fuzzed_messages_decode_together_as_they_do_alone(settings):
    rng = random.Random(1)
    decoder = Decoder(Fields(**settings))
    seeds = [value for value, *_ in GOOD] + [value for values in BAD.values() for value in values]
    seeds = [value for value in seeds if value and len(value) < 600]
    times = [1, 20260301, 1772360100, 1772360100.25, 1772360100123, "1772010112345", "2026-03-29 02:30:00.5"]

    def mutate(value):
        at = rng.randrange(len(value))
        insert = rng.choice([b"", rng.randbytes(1), bytes([rng.choice(b'0123456789"{}[],:.-+eTZ \\')])])
        return value[:at] + insert + value[at + rng.randrange(2) :]

    accepted = 0
    for _ in range(600):
        pool = rng.choice([seeds, [message()], [message(time=rng.choice(times))]])
        values = [mutate(v) if rng.random() < 0.5 else v for v in rng.choices(pool, k=rng.randint(2, 5))]
        stamps = np.array([rng.choice([-1, 5]) for _ in values])
        together = outcomes(decoder.decode(values, stamps))
        assert together == [outcomes(decoder.decode([v], stamps[i : i + 1]))[0] for i, v in enumerate(values)]
        accepted += sum(len(outcome) == 3 for outcome in together)
    assert accepted > 400
