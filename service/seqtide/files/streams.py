"""A file's bytes and text, read from front to back so that a pipe will do."""

import bz2
import gzip
import io
import json
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from seqtide.errors import InputError

HEAD_BYTES = 2**21
"""How much is looked at to tell the format: a few of the largest JSON records."""
BLOCK_CHARACTERS = 2**22
"""About 80,000 rows: enough to make the fixed cost of a piece small."""
MAX_LINE_CHARACTERS = 2**24

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_MARK = "\ufeff"
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz")


class Stream:
    """An open file, unpacked."""

    def __init__(self, path: Path, data: io.BufferedReader, encoding: str | None, is_packed: bool) -> None:
        self.data = data
        self.head = data.peek(HEAD_BYTES)
        self.suffix = (Path(path.stem) if path.suffix.lower() in _PACKED_SUFFIXES else path).suffix.lower()
        self.is_file = path != Path("-") and path.is_file()
        self.path = path if self.is_file and not is_packed else None
        """Where the same bytes can be read in any order, if anywhere."""
        marked = json.detect_encoding(self.head)
        self.encoding = (encoding or marked) if marked == "utf-8" else marked
        """That of the byte-order mark, else the given one, else UTF-8."""

    @cached_property
    def opening(self) -> str:
        """The text of `head`, to look at and not to read: bad bytes are replaced."""
        return io.TextIOWrapper(io.BytesIO(self.head), self.encoding, errors="replace").read()

    @cached_property
    def text(self) -> io.TextIOWrapper:
        """Every kind of line end becomes a line feed."""
        return io.TextIOWrapper(self.data, self.encoding)


class Lines:
    """Text in whole lines, each with its line feed. Both methods give "" at the end."""

    def __init__(self, stream: Stream) -> None:
        self._text = stream.text
        self.number = 1
        """That of the next line."""

    def block(self) -> str:
        block = self._text.read(BLOCK_CHARACTERS)
        self.number += block.count("\n")
        begun = len(block) - (block.rfind("\n") + 1)
        block += self._rest_of_line(begun) if begun else ""
        # Files that were joined end to end keep their byte-order marks in the middle.
        return block.removeprefix(_MARK).replace("\n" + _MARK, "\n")

    def line(self) -> str:
        return self._rest_of_line(0)

    def _rest_of_line(self, begun: int) -> str:
        rest = self._text.readline(MAX_LINE_CHARACTERS - begun + 1)
        if not (begun or rest):
            return ""
        rest = rest.removesuffix("\n")
        if begun + len(rest) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"line {self.number} has over {MAX_LINE_CHARACTERS:,} characters; write one event a line"
            )
        self.number += 1
        return rest + "\n"


@contextmanager
def opened(name: str, encoding: str | None) -> Iterator[Stream]:
    """The file `name`, or standard input for "-". Whatever goes wrong in reading it raises InputError."""
    try:
        with ExitStack() as stack:
            path = Path(name).expanduser()
            file: Any = stack.enter_context(path.open("rb")) if name != "-" else _KeptOpen(sys.stdin.buffer)
            data = io.BufferedReader(file, HEAD_BYTES)
            unpackers = [unpack for mark, unpack in _UNPACKERS.items() if data.peek().startswith(mark)]
            if unpackers:
                data = io.BufferedReader(unpackers[0](data), HEAD_BYTES)
            yield Stream(path, data, encoding, is_packed=bool(unpackers))
    except UnicodeError as error:
        raise InputError(_undecodable(error)) from None
    except (gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError):
        raise InputError("the compressed data is damaged or cut short; copy the file again") from None
    except IsADirectoryError:
        raise InputError("this is a folder; name the files in it") from None
    except OSError as error:
        raise InputError(f"{error.strerror or error}; check the path and the file") from None
    except MemoryError:
        raise InputError("memory ran out while reading it; cut it down with --where, or split it") from None


class _KeptOpen(io.RawIOBase):
    """Reads a stream that belongs to someone else, and so does not close it."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return int(self._stream.readinto(buffer))


def _undecodable(error: UnicodeError) -> str:
    problem = f"the text cannot be decoded ({error})"
    if isinstance(error, UnicodeDecodeError):
        around = error.object[max(0, error.start - 12) : error.end + 12]
        encoding = error.encoding.upper().replace("CHARMAP", "in the given encoding")
        problem = f"the text is not {encoding} near {repr(around).removeprefix('b')}"
    return f"{problem}; set --encoding, such as cp1252 for Excel in western Europe and the Americas"
