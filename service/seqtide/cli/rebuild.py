import asyncio
import sys
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

import click

from seqtide.cli.options import with_settings
from seqtide.cli.running import run_until_stopped, start_logging
from seqtide.cli.terminal import progress, say
from seqtide.errors import InputError, SeqtideError
from seqtide.settings import Worker

if TYPE_CHECKING:
    from seqtide.stream.rebuild import Plan

T = TypeVar("T")


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask first.")
@with_settings(Worker)
def rebuild(yes: bool, settings: Worker) -> None:
    """Read the input again under the same name: with other windows or fields, or after offsets were lost.

    Stop the workers, and give this the settings that they will have. Ticks go to the same topic, with a
    higher generation.

    \b
      seqtide rebuild --window-length 10m
      seqtide rebuild --time-field timestamp --yes
    """
    start_logging(settings.log_json)
    plan = _finished(_plan(settings))
    say(_describe(plan, settings))
    if not yes and not sys.stdin.isatty():
        raise InputError("nothing was changed; add --yes to go ahead")
    if not yes:
        click.confirm("Go ahead?", abort=True, err=True)
    _finished(_rebuild(settings, plan.generation))
    say(f"Rebuilt as generation {plan.generation}. Start the workers with these settings.")
    say("If the input is history that has ended, `seqtide flush` then closes its last windows.")


def _finished(work: Coroutine[Any, Any, T]) -> T:
    results: list[T] = []

    async def run() -> None:
        results.append(await work)

    run_until_stopped(run())
    if not results:
        raise SeqtideError("the rebuild was interrupted; run it again")
    return results[0]


def _describe(plan: "Plan", settings: Worker) -> str:
    changes = [f"{settings.name} was built with {change}." for change in plan.changes] or [
        "No setting changes."
    ]
    return "\n".join(
        [
            *changes,
            f"This discards the horizon, and reads {plan.records:,} records of {settings.input} again. "
            "Events that Kafka no longer has will be in no new tick.",
            f"Their ticks go to {settings.patterns} as generation {plan.generation}. Earlier ticks stay there.",
        ]
    )


async def _plan(settings: Worker) -> "Plan":
    from seqtide.stream import rebuild, startup

    async with startup.surveyed(settings) as context:
        return await rebuild.plan(context)


async def _rebuild(settings: Worker, generation: int) -> None:
    from seqtide.stream import app, rebuild, startup
    from seqtide.ticker.warmup import warm_up

    async with startup.surveyed(settings) as context:
        await rebuild.reset(context, generation)
        await asyncio.to_thread(warm_up)
        async with app.run(context, url="") as running:
            with progress("rebuilding") as update:
                caught_up = asyncio.ensure_future(rebuild.catch_up(context, update))
                done, _ = await asyncio.wait(
                    [caught_up, running.failure], return_when=asyncio.FIRST_COMPLETED
                )
            done.pop().result()
