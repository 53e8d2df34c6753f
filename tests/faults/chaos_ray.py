"""The run of `make chaos` on Ray: shards, a node and the driver die in the middle of slides and searches."""

import os
import time
from itertools import product

import psutil
import pytest

from faults import kinds
from faults.harness import Run
from faults.shard_traps import POINTS, trapped
from nodes import Nodes
from rig import until
from seqtide.cluster.connection import ENVIRONMENT

SEED = int(os.environ.get("SEED", "1"))


class RayRun(Run):
    """Each new driver has another number of shards."""

    def __init__(self, rig, nodes, segments):
        super().__init__(rig, f"{SEED} {segments}", 1, segments, 2 if segments else 1)
        self.nodes = nodes
        rig.constants["cluster.pool._pickled"] = trapped

    def hire(self):
        spread = {"ray": self.nodes.address, "shards": 2 + len(self.rig.workers) % 3, "shard_from": 200}
        kafka = {"partitions": self.partitions, "journal_partitions": self.miners}
        self.workers.append(self.rig.worker(ENVIRONMENT | self.nodes.env, **self.query, **kafka, **spread))
        return self.workers[-1]

    def feed(self, producer=None):
        time.sleep(0.5)  # Or a backlog would grow while new shards start.
        super().feed(producer)


def lose(run, victim, point):
    """While one shard has done its part of a round and not yet answered."""
    (driver,), nodes = run.workers, run.nodes
    if victim == "node" and not nodes.shards(-1):  # It is new. Shards that start again are spread over both.
        lose(run, "shard", point)
        run.catch_up()
    run.rig.arm(point, "hold")
    held = run.until(lambda: next(run.rig.folder.glob("held.*"), None), f"a shard in a {point}")
    shards, losses = nodes.shards(), driver.metric("seqtide_shard_losses_total")
    if victim == "shard":
        psutil.Process(int(held.suffix[1:])).kill()
    elif victim == "node":
        assert nodes.shards(-1)
        nodes.kill()
    else:
        run.release(driver).kill()
        until(lambda: not nodes.shards(), "the shards of a dead driver to end")
    held.unlink()
    if victim != "driver":
        run.until(lambda: driver.metric("seqtide_shard_losses_total") > losses, "the loss to be seen")
        run.catch_up()
        assert not set(shards) & set(nodes.shards())
    if victim == "node":
        nodes.add()


def lose_an_idle_shard(run):
    (driver,) = run.workers
    losses = driver.metric("seqtide_shard_losses_total")
    run.rng.choice(run.nodes.shards()).kill()
    until(lambda: driver.metric("seqtide_shard_losses_total") > losses, "the loss to be seen")


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("segments", [0, 3])
def test_no_loss_changes_or_skips_a_tick(rig, capsys, segments):
    faults = [(lose, *fault) for fault in product(("shard", "node", "driver"), POINTS)]
    faults += [(lose_an_idle_shard,), (kinds.kill, "published")]
    with Nodes() as nodes, RayRun(rig, nodes, segments) as run, capsys.disabled():
        for fault in run.rng.sample(faults, len(faults)):
            began = time.monotonic()
            run.inject(*fault)
            print(f"\n{run.landed[-1]}: {time.monotonic() - began:.1f} s", end=" ")
        ticks = run.verify()
        print(f"\n{len(run.landed)} faults on Ray, {len(run.events):,} events, {len(ticks):,} ticks", end=" ")
        run.workers[0].stop()
