"""The settings that decide how fast an answer comes, and never what it is."""

from seqtide.settings.group import Group


class Engine(Group):
    """What the miner may use."""
