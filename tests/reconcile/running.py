"""Runs `reconcile` in this process."""

import asyncio

from seqtide.reconcile import job
from seqtide.settings import Reconcile


def checked(rig, **settings):
    """The reports of one run."""

    async def run():
        loaded = Reconcile.load({"broker": rig.broker, "name": rig.name} | settings)
        return [report async for report in job.reports(loaded)]

    return asyncio.run(run())


def outcomes(rig, **settings):
    return [report.outcome for report in checked(rig, **settings)]
