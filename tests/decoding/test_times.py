import random
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from seqtide.decoding.rejections import BadEvent
from seqtide.decoding.times import Times, Timestamp
from seqtide.errors import InputError
from seqtide.settings import Fields
from seqtide.units import MINUTE, micros

ROME = {"timezone": "Europe/Rome"}


@pytest.mark.parametrize(
    ("value", "settings", "utc"),
    [
        ("2026-03-01T10:15:00Z", {}, "2026-03-01 10:15"),
        ("2026-03-01t10:15:00z", {}, "2026-03-01 10:15"),
        ("2026-03-01 11:15:00+01:00", {"timezone": "Asia/Tokyo"}, "2026-03-01 10:15"),
        ("20260301T101500Z", {}, "2026-03-01 10:15"),
        ("2026-03-01T10:14:59.999999999Z", {}, "2026-03-01 10:14:59.999999"),
        ("8999-03-01T10:15:00.000001Z", {}, "8999-03-01 10:15:00.000001"),
        ("2026-03-01", ROME, "2026-02-28 23:00"),
        (date(2026, 3, 1), ROME, "2026-02-28 23:00"),
        ("2026-03-29T02:30:00", ROME, "2026-03-29 01:30"),
        ("2026-10-25T02:30:00", ROME, "2026-10-25 00:30"),
        ("2026-10-25T03:00:00", ROME, "2026-10-25 02:00"),
        ("2016-12-31T23:59:60Z", {}, "2016-12-31 23:59:59.999999"),
        ("2017-01-01T05:29:60.5+05:30", {}, "2016-12-31 23:59:59.999999"),
        ("2026-03-01T11:15:00+01:00[Europe/Rome]", {}, "2026-03-01 10:15"),
        ("2026-03-01T11:15[Europe/Rome]", {}, "2026-03-01 10:15"),
        ("2026-03-01 10:15:00 UTC", ROME, "2026-03-01 10:15"),
        ("2026-03-01 10:15:00,25 gmt", ROME, "2026-03-01 10:15:00.25"),
        ("2026-03-01 11:15:00 +0100", {}, "2026-03-01 10:15"),
        ("2026-03-01 11+01", {}, "2026-03-01 10:00"),
        (1500, {"time_unit": "ms"}, "1970-01-01 00:00:01.5"),
        ("20260301", {"time_unit": "us"}, "1970-01-01 00:00:20.260301"),
        (1500, {"time_unit": "ns"}, "1970-01-01 00:00:00.000001"),
        (10**11, {"time_unit": "s"}, "5138-11-16 09:46:40"),
        (Timestamp(20260301), {"time_unit": "s", "time_format": "%Y%m%d"}, "1970-01-01 00:00:20.260301"),
        (3, ROME, "1970-01-01 00:00:03"),
        (-1.5, {}, "1969-12-31 23:59:58.5"),
        (1772360100, {}, "2026-03-01 10:15"),
        (1772360100.000001, {}, "2026-03-01 10:15:00.000001"),
        (1772360100123, {}, "2026-03-01 10:15:00.123"),
        (1772360100123.456, {}, "2026-03-01 10:15:00.123456"),
        (1772360100123456, {}, "2026-03-01 10:15:00.123456"),
        (1772360100123456999, {}, "2026-03-01 10:15:00.123456"),
        ("1772010112345", {}, "2026-02-25 09:01:52.345"),
        (20260301, {}, "2026-03-01 00:00"),
        (20260301.0, ROME, "2026-02-28 23:00"),
        ("20260301", {}, "2026-03-01 00:00"),
        (20260301101500, {}, "2026-03-01 10:15"),
        (20260301, {"time_format": "%s"}, "1970-08-23 11:51:41"),
        (2026030110, {"time_format": "%Y%m%d%H"}, "2026-03-01 10:00"),
        ("01/03/2026 11:15", {"time_format": "%d/%m/%Y %H:%M", **ROME}, "2026-03-01 10:15"),
        ("2026-03-01T10:15:00Z", {"time_format": "%d/%m/%Y"}, "2026-03-01 10:15"),
    ],
)
def test_reads(value, settings, utc):
    times = Times(Fields(**settings))
    expected = micros(datetime.fromisoformat(utc + "Z"))
    assert times.read_one(value) == expected
    read, rejections = times.read([value, value])
    assert (read.tolist(), rejections) == ([expected, expected], [])


@pytest.mark.parametrize(
    "value",
    [
        *(
            20260231,
            20261301,
            "01032026",
            "01/03/2026",
            "2026-03-01+02:00",
            "0999-12-31T00:00:00Z",
            "9001-01-01",
        ),
        *(
            "2026-03-01T" + clock
            for clock in ("10:15.5Z", "10.5Z", "1015.5", "10:15+01:99", "10:15+01.5", "10:15:60Z")
        ),
        *("2026-03-01T10:15[Nowhere/City]", "2026-03-01T10:15[Europe]", "2026-03-01 10:15 CET"),
    ],
)
def test_refuses(value):
    with pytest.raises(BadEvent):
        Times(Fields()).read_one(value)
    assert [rejection.row for rejection in Times(Fields()).read([value])[1]] == [0]


def test_a_number_too_large_for_its_unit_is_refused():
    _, rejections = Times(Fields(time_unit="s")).read([2**64 // 10**6 + 1, 1772360100123])
    assert [rejection.row for rejection in rejections] == [0, 1]


def test_a_number_that_misses_a_format_of_digits_is_not_an_epoch():
    with pytest.raises(BadEvent, match="does not match"):
        Times(Fields(time_format="%Y%m%d%H")).read_one(2026139910)


@pytest.mark.parametrize("spelling", ["%Q", "%Y%Y", "%", "dd/MM/yyyy", "%H:%M:%S", "%d/%m %H:%M"])
def test_a_bad_format_is_refused_at_once(spelling):
    with pytest.raises(InputError, match="--time-format"):
        Times(Fields(time_format=spelling))


@pytest.mark.parametrize(
    ("zone", "day"), [("Australia/Lord_Howe", "2026-04-04"), ("Europe/Rome", "2126-03-30")]
)
def test_a_column_crosses_a_clock_change_as_its_values_do(zone, day):
    times, rng = Times(Fields(timezone=zone)), random.Random(0)
    wall = [datetime.fromisoformat(day) + timedelta(minutes=rng.randrange(3000)) for _ in range(2000)]
    naive = np.array(wall, "datetime64[us]").astype(np.int64)
    assert times.localize(naive).tolist() == [times.read_one(time) for time in wall]
    assert len(set((naive - times.localize(naive)) // MINUTE)) == 2


@pytest.mark.filterwarnings("error")
def test_a_column_of_damaged_times_reads_as_each_does_alone():
    times, rng, read = Times(Fields(timezone="Europe/Rome")), random.Random(0), 0
    whole = ["2026-03-01T10:15:07.123456789Z", "1969-12-31 23:59:59.9999999", "2026-03-01T10:15:07+01:00"]
    for _ in range(8_000):
        text = rng.choice(whole)
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *"0369 .,:-+TZz\n"]) + text[at + rng.choice([0, 1, 20]) :]
        found, rejections = times.read([text, text])
        if rejections:
            with pytest.raises(BadEvent):
                times.read_one(text)
        else:
            assert found.tolist() == [times.read_one(text)] * 2, text
            read += 1
    assert read > 500
