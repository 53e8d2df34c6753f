import logging
import sys

import click

from seqtide.cli.options import with_settings
from seqtide.cli.running import run_until_stopped, start_logging
from seqtide.errors import SeqtideError
from seqtide.settings import Worker


@click.command()
@with_settings(Worker)
def worker(settings: Worker) -> None:
    """Run the service. Workers with the same --name share the work, and stand in for each other.

    \b
      seqtide worker
      seqtide worker --window-length 7d --window-count 13 --top 50
      seqtide worker --broker kafka:9092 --input-topic orders --customer-field user.id
    """
    from seqtide.kernels import when_compiling
    from seqtide.worker import work

    log = logging.getLogger("seqtide")
    start_logging(settings.log_json)
    when_compiling(lambda: log.info("compiling the kernels; this happens once"))
    try:
        run_until_stopped(work(settings))
    except Exception as error:
        if not settings.log_json:
            raise
        log.error("%s", error, exc_info=not isinstance(error, SeqtideError))
        sys.exit(error.exit_code if isinstance(error, SeqtideError) else 1)
    log.info("stopped")
