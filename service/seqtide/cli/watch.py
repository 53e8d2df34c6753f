import click

from seqtide.cli.options import json_option, single_option, with_settings
from seqtide.cli.running import run_until_stopped
from seqtide.cli.terminal import say, show
from seqtide.settings import Cluster


@click.command()
@json_option
@click.option("--from-start", is_flag=True, help="Begin with the oldest stored tick, not with the next one.")
@single_option("--segment", help="Show this segment only.")
@single_option("--query", help="Show this named query only.")
@click.option("--count", type=click.IntRange(1), metavar="N", help="Stop after this many ticks.")
@with_settings(Cluster)
def watch(
    as_json: bool,
    from_start: bool,
    segment: str | None,
    query: str | None,
    count: int | None,
    settings: Cluster,
) -> None:
    """Print ticks from the pattern topic, each once, until Ctrl-C.

    \b
      seqtide watch
      seqtide watch --query surprising
      seqtide watch --from-start --json | jq '.patterns[0]'
    """
    from contextlib import aclosing

    from seqtide.kafka.reading import ticks

    async def print_ticks() -> None:
        shown = 0
        async with aclosing(ticks(settings, back=None if from_start else 0)) as stream:
            async for tick in stream:
                if segment in (None, tick.segment) and query in (None, tick.name):
                    show(tick, as_json)
                    shown += 1
                if shown == count:
                    return

    if not as_json and not from_start:
        say(f"Waiting for the next tick on {settings.patterns}; --from-start shows earlier ones.")
    run_until_stopped(print_ticks())
