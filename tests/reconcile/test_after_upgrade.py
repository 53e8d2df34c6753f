"""Ticks whose horizon holds events that release 0.1.0 put in the journal."""

from reconcile.running import checked
from reconcile.test_inputs import fill, post, publish, tea_then_milk, tick, timeless
from seqtide.units import SECOND, iso, moment
from workloads import START


def minute(number):
    return iso(moment((START + 60 * number) * SECOND))


def test_an_event_that_the_first_release_counted_and_its_successor_refused_is_no_mismatch(rig):
    """0.1.0 journaled Cy's events and was killed before it committed them, so they were read again."""
    stamped = [timeless("cy", 1, "tea"), timeless("cy", 2, "milk")]
    offsets = fill(rig, [*tea_then_milk("ann", "bob"), *stamped])
    post(rig, *((n, "missing_field", {"generation": g}) for n in (4, 5) for g in (0, 1)))
    old = tick(0, offsets | {"topic_id": None}, start=minute(-2), end=minute(-1))
    long_after = tick(3, offsets, start=minute(2), end=minute(3))
    publish(rig, old, tick(3, offsets), tick(2, offsets), long_after, tick(3, offsets, generation=1))
    reports = checked(rig, since=minute(1))
    assert [report.outcome for report in reports] == ["unchecked", "match", "mismatch", "mismatch"]
    assert "seqtide 0.1" in reports[0].reason
