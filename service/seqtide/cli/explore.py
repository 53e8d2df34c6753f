"""`seqtide explore`: the page, on files."""

import asyncio

import click
from pydantic import Field, SecretStr

from seqtide.cli.options import with_settings
from seqtide.cli.running import run_until_stopped
from seqtide.cli.terminal import announce_compiling, say
from seqtide.errors import InputError
from seqtide.settings import Group, Mining, Service


class Listening(Group):
    """Where `explore` serves its page."""

    host: str = Field("127.0.0.1", description=Service.model_fields["host"].description)
    port: int = Field(0, ge=0, le=65_535)
    """The port of HTTP. Default: a free one."""
    token: SecretStr | None = Field(None, description=Service.model_fields["token"].description)


class Exploring(Listening, Mining):
    """The settings of `explore`."""


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@with_settings(Exploring)
def explore(files: tuple[str, ...], settings: Exploring) -> None:
    """Serve the page on files, with no Kafka, until Ctrl-C. - is standard input.

    Every question is mined on demand, on the whole file or, with --window-length, on any of its ticks.

    \b
      seqtide explore orders.csv
      seqtide explore orders.parquet --window-length 7d --window-count 13 --port 8000
    """
    from seqtide.files import read
    from seqtide.web.assets import title_of
    from seqtide.web.explorer import Explorer
    from seqtide.web.guard import Guard
    from seqtide.web.site import bind

    if settings.ray:
        say("explore holds the events in this process, so --ray is not used.")
    service = Service(**dict(Listening.of(settings)))
    announce_compiling()
    with bind(service) as listener:
        if Guard(service, listener.getsockname()[0]).locked:
            raise InputError("the page names customers, so beyond loopback it needs SEQTIDE_TOKEN; set that")
        events = read(list(files), settings, say, inform=say)
        explorer = Explorer(service, listener, title_of(files), events, settings)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host

        async def serve() -> None:
            async with explorer.serving():
                say(f"Page: http://{host}:{listener.getsockname()[1]}/   Ctrl-C stops.")
                await asyncio.Event().wait()

        run_until_stopped(serve())
