"""Events from files, frames and iterables. `seqtide.files.output` writes ticks to files."""

from seqtide.files.inputs import Source
from seqtide.files.reader import read, read_in_pieces

__all__ = ["Source", "read", "read_in_pieces"]
