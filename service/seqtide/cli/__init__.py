"""The `seqtide` command. A subcommand's module is imported only when it runs, to keep start-up short."""

import atexit
import gc
import os
import sys
from importlib import import_module

import click

from seqtide.errors import SeqtideError

COMMANDS = {
    "demo": "Run Kafka, a worker and a simulated shop, and show the ticks.",
    "broker": "Run a one-node Apache Kafka on loopback.",
    "worker": "Run the service. Start as many as you like.",
    "send": "Send files to the input topic, in time order.",
    "flush": "Close the open windows, once all that is in the input has been counted.",
    "rebuild": "Read the input again, with other windows or fields, under the same name.",
    "watch": "Print ticks from the pattern topic.",
    "inspect": "Show what a file or a topic holds, and the command that would mine it.",
    "mine": "Mine files, with no Kafka.",
    "explain": "Show a pattern's funnel, step times, sample customers and what comes next.",
    "customers": "List everyone who took some steps, and not yet others.",
    "explore": "Serve the page on files, with no Kafka.",
    "apriori": "Find maximal sequences with AprioriAll, AprioriSome or DynamicSome.",
    "reconcile": "Check published ticks against the input topic, with AprioriAll.",
    "simulate": "Send the demo's simulated shoppers to the input topic.",
    "compile": "Compile the kernels now, so that no later command waits for it.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"seqtide.cli.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="seqtide")
def seqtide() -> None:
    """Exact top-k closed sequential patterns, live from Kafka or from files.

    \b
      seqtide demo
      seqtide mine orders.csv --top 10
      seqtide worker --window-length 5m --window-count 12
    """


def main() -> None:
    gc.set_threshold(200_000)  # A batch makes tens of thousands of short-lived lists, and next to no cycles.
    atexit.register(gc.freeze)  # The last collection would walk all of numba, only to exit.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Starting a thread pool that nothing uses takes time.
    try:
        sys.exit(seqtide.main(prog_name="seqtide", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        message, code = error.format_message(), error.exit_code
    except SeqtideError as error:
        message, code = str(error), error.exit_code
    except click.Abort:
        sys.exit(130)
    from seqtide.cli.terminal import plain

    click.echo(f"seqtide: {plain(message)}", err=True)
    sys.exit(code)
