from pathlib import Path

import click

from seqtide.cli.options import json_option, single_option, with_settings
from seqtide.cli.terminal import announce_compiling, progress, say, show
from seqtide.settings import Mining
from seqtide.settings.query import RATIOS


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@json_option
@single_option(
    "--output", "-o", type=Path, metavar="PATH", help="Write the ticks to a .csv, .parquet or .jsonl file."
)
@single_option(
    "--report", type=Path, metavar="PATH", help="Write the ticks as one self-contained .html page."
)
@with_settings(Mining)
def mine(
    files: tuple[str, ...], as_json: bool, output: Path | None, report: Path | None, settings: Mining
) -> None:
    """Mine files, with no Kafka. - is standard input.

    With --window-length it prints the ticks that a worker would publish; without, one answer for all events.

    \b
      seqtide mine orders.csv --top 10
      seqtide mine orders.parquet --window-length 7d --window-count 13 --json
      seqtide mine clicks.jsonl.gz --ends-with checkout --max-gap 30m
      seqtide mine orders.csv --report patterns.html
      seqtide mine clicks/*.parquet --ray head:6379 --shards 8
    """
    from seqtide.api import ticks
    from seqtide.events import Events
    from seqtide.files import read, read_in_pieces

    as_published = output.suffix.lower() in (".jsonl", ".ndjson") if output else as_json
    for_people = report or not as_published
    if for_people and "window_length" in settings.model_fields_set and settings.ratios is None:
        settings = settings.model_copy(update={"ratios": RATIOS})
    page = None
    if report:
        from seqtide.web.report import Report

        page = Report(report, files, settings)
    printing = not output and (as_json or not report)
    announce_compiling()
    with progress("mining", beside_output=printing) as update:
        in_pieces = settings.ray and not page  # A report explains its patterns from all the events.
        events = (read_in_pieces if in_pieces else read)(list(files), settings, say, say)
        found = ticks(events, settings, say, update)
        found = page.keep(found) if page else found
        if output:
            from seqtide.files.output import write_ticks

            write_ticks(found, output)
        for tick in found:
            if printing:
                show(tick, as_json)
        if page and isinstance(events, Events):
            page.write(events, say)
