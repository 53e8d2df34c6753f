"""The settings that spread a stream's customers over the machines of a Ray cluster."""

from typing import Self

from pydantic import ByteSize, Field, model_validator

from seqtide.settings.group import Group, flag


class Spreading(Group):
    """Where the horizons are held."""

    ray: str | None = Field(None, min_length=1)
    """Hold the horizons on Ray: the head's HOST:PORT, `auto` for this node's cluster, or `local` to start one."""
    shards: int | None = Field(None, ge=1, le=1_024)
    """How many Ray actors share the customers. Default: one for each node that has CPUs."""
    shard_memory: ByteSize | None = None
    """Stop before a shard needs more than this. Default: its share of four fifths of its node's memory."""
    shard_from: int = Field(1_000_000, ge=0)
    """A segment stays on one shard until it has more item occurrences than this."""

    @model_validator(mode="after")
    def _needs_ray(self) -> Self:
        for name, field in Spreading.model_fields.items():
            if self.ray is None and getattr(self, name) != field.default:
                raise ValueError(f"{flag(name)} needs --ray; add --ray local, or the address of a cluster")
        return self
