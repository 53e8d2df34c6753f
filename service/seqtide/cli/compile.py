import click

from seqtide.cli.terminal import announce_compiling


@click.command()
def compile() -> None:
    """Compile the kernels now, so that no later command waits for it.

    They are kept in the user's cache folder, or under NUMBA_CACHE_DIR.

    \b
      NUMBA_CACHE_DIR=/opt/kernels seqtide compile
    """
    from seqtide.api import sequences
    from seqtide.ticker.warmup import warm_up

    announce_compiling()
    warm_up()
    for algorithm in ("all", "some", "dynamic"):
        sequences(
            [(who, time, ["a", "b"]) for who in "xy" for time in range(5)], min_support=2, algorithm=algorithm
        )
