"""The settings that decide how fast an answer comes, and never what it is."""

from pydantic import Field

from seqtide.settings.group import Group


class Engine(Group):
    """What the miner may use."""

    threads: int | None = Field(None, ge=1, le=1_024)
    """How many threads count a large horizon. Default: one for each core that the process may use."""
