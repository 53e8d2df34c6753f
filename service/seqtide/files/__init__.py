"""Events from files, frames and iterables. `seqtide.files.output` writes ticks to files."""

from seqtide.files.reader import Source, read

__all__ = ["Source", "read"]
