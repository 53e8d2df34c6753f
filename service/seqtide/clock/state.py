"""All that a clock remembers. Checkpoints store it."""

from msgspec import Struct

from seqtide.clock.front import Rises
from seqtide.clock.vote import Ballot


class Partition(Struct, array_like=True):
    first: int
    next: int
    """Offsets `[first, next)` have been seen."""
    newest: int | None = None
    """The newest event time, trusted or not. Only a flush goes by it."""
    progress: int | None = None
    """The newest event time that is trusted."""
    heartbeat: int | None = None
    ballots: list[Ballot] = []
    """Its recent records."""
    voted: tuple[int, int] | None = None
    """Their voted time and delay, once they are a quorum."""

    @property
    def last_arrival(self) -> int | None:
        return self.ballots[-1][1] if self.ballots else None


class ClockState(Struct):
    partitions: dict[int, Partition] = {}
    count: int = 0
    """How many input partitions there are, heard from or not."""
    now: int = 0
    """The latest append time: the broker's clock."""
    rises: Rises = []
    delay: int | None = None
    """How long prompt events take to arrive."""
    watermark: int | None = None
    flushes: dict[str, dict[int, int | None]] = {}
    """For each flush record under way, the partitions that it has reached, with their newest event time then."""
    ordered: dict[int, int] = {}
    """The offset at which the last `seqtide flush` stands in each partition that has yet to get there."""
    ordered_newest: int | None = None
    """The newest event time in the partitions that have."""
    flushed: int | None = None
    """Windows are closed through the one that holds this time."""
