"""`seqtide customers`: who took some steps in files, and not others."""

from pathlib import Path

import click

from seqtide.cli.options import json_option, single_option, with_settings
from seqtide.cli.terminal import announce_compiling, plain, say
from seqtide.explaining.question import FileWho


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@json_option
@single_option("--output", "-o", type=Path, metavar="PATH", help="Write to a .csv, .parquet or .jsonl file.")
@with_settings(FileWho)
def customers(files: tuple[str, ...], as_json: bool, output: Path | None, settings: FileWho) -> None:
    """List everyone who took some steps, and not yet others, with the time of their match. - is standard input.

    It prints CSV, unless --json or --output is given.

    \b
      seqtide customers clicks.csv --steps cart --without "cart -> pay" -o reminders.csv
      seqtide customers orders.csv --steps "tent -> stove" --max-gap 7d --json
    """
    from seqtide.explaining.customers import customers_in
    from seqtide.files import read
    from seqtide.files.output import table_bytes, write_table

    announce_compiling()
    table = customers_in(read(list(files), settings, say, inform=say), settings, say)
    if output:
        write_table(table, output)
        say(f"Wrote {len(table):,} customer{'s' * (len(table) != 1)} to {output}.")
        return
    data = table_bytes(table, ".jsonl" if as_json else ".csv")
    if click.get_text_stream("stdout").isatty():
        click.echo("\n".join(map(plain, data.decode("utf-8-sig").splitlines())))
    else:
        click.echo(data, nl=False)
