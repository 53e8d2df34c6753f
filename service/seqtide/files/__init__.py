"""Events from files, frames and iterables. `seqtide.files.output` writes ticks to files."""

from seqtide.files.inputs import Source
from seqtide.files.reader import read

__all__ = ["Source", "read"]
