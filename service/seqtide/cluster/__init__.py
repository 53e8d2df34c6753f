"""One stream on many machines. See docs/ray.md.

    driver: clock, item names, search                 each shard: a Ray actor with some customers

    SpreadHorizon ─── events, dealt by customer ───▶  Part, which is a Horizon
    counting, ranking, explaining ─── a request ───▶  Shards, Matcher, Supporters: those of one process
                                  ◀── counts that add

`pool` sends the work and `host` runs it. Only `connection` and `pool` import Ray, and only once it is asked for.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from seqtide.errors import InputError
from seqtide.settings import Mining

if TYPE_CHECKING:
    from seqtide.cluster.site import Site


@contextmanager
def connected(settings: Mining) -> Iterator["Site | None"]:
    """The shards that `settings` ask for, or None without --ray. They end with the block, as does a private Ray."""
    if settings.ray is None:
        yield None
        return
    if find_spec("ray") is None:
        raise InputError("--ray needs Ray; in seqtide's source folder, run: pip install '.[ray]'")
    from seqtide.cluster.connection import connection

    with connection(settings.ray):
        from seqtide.cluster.site import Site

        site = Site(settings)
        try:
            yield site
        finally:
            site.pool.close()
