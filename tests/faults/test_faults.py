"""The short run of the fault harness. chaos.py is the long one."""

from faults import kinds
from faults.harness import Run


def test_no_fault_changes_an_answer(rig):
    with Run(rig, seed=1, workers=2) as run:
        for point in ("journaled", "published", "recovering"):
            run.inject(kinds.kill, point)
        run.inject(kinds.freeze, "checkpointed")
        run.inject(kinds.add_partition)
        run.inject(kinds.abort_transaction)
        run.inject(kinds.refuse_sends, "patterns")
        run.verify()


def test_workers_share_the_segments(rig):
    with Run(rig, seed=2, workers=4, segments=8, miners=4) as run:
        run.until(lambda: all(w.metric("seqtide_segments") == 2 for w in run.workers), "two segments each")
        run.inject(kinds.kill, "publishing")
        ticks = run.verify()
    assert {record.key for record in rig.records("patterns")} == {t["segment"].encode() for t in ticks}
