"""How numba compiles and caches seqtide's kernels, and the threads that run them."""

import hashlib
import inspect
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])
Part = TypeVar("Part")
Result = TypeVar("Result")

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from seqtide([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def kernel(function: F) -> F:
    """Compile on first use, once per machine, and run without the GIL."""
    return _compile(function, cache=True)


def leaf(function: F) -> F:
    """A kernel that makes no array, and calls only leaves and `inner` functions.

    It skips the atomic reference count of every array in its arguments, which can outweigh its work.
    """
    return _compile(function, cache=True, _nrt=False, forceinline=True)


def inner(function: F) -> F:
    """A leaf that only kernels call. Having no entry from Python, it compiles in half the time.

    Only a leaf may take an array that it returns: a `kernel` would release a reference that was never counted.
    """
    return _compile(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def when_compiling(notify: Callable[[], None]) -> None:
    """Call `notify` if, and when, this process first has to compile a kernel."""
    once = cache(notify)
    hooks = {"on_start": lambda *_: once(), "on_end": lambda *_: None}
    event.register("numba:compile", type("Notice", (event.Listener,), hooks)())


def on_threads(work: Callable[[Part], Result], parts: Sequence[Part], threads: int | None) -> list[Result]:
    """`work` for each part, in order. It must not itself call this with several parts."""
    if len(parts) < 2 or thread_count(threads) == 1:
        return list(map(work, parts))
    return list(_pool(thread_count(threads), os.getpid()).map(work, parts))


def thread_count(threads: int | None) -> int:
    """None stands for the cores that this process may use."""
    return threads or int(numba.config.NUMBA_DEFAULT_NUM_THREADS)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each `process`, since a fork inherits no threads."""
    return ThreadPoolExecutor(threads, "seqtide-counting")


def _compile(function: F, **options: bool) -> F:
    folder, usual = _cache_folder(Path(inspect.getfile(function))), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder
    try:
        return cast(
            F, numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
        )
    finally:
        numba.config.CACHE_DIR = usual


@cache
def _cache_folder(module: Path) -> str:
    # numba notices a change to a kernel's own file, but neither one to the kernels that it calls nor this switch.
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())
    for path in sorted(sources_of(module)):
        digest.update(path.read_bytes())
    root = numba.config.CACHE_DIR or user_cache_path("seqtide") / "kernels"
    return str(Path(root) / digest.hexdigest()[:16])


def sources_of(module: Path) -> set[Path]:
    """The file of a module, and those of the modules of seqtide that it imports, directly or not."""
    found, waiting = set(), {module}
    while waiting:
        found.add(path := waiting.pop())
        waiting |= _imports(path) - found
    return found


@cache
def _imports(module: Path) -> set[Path]:
    files: list[Path] = []
    for dotted, names in _IMPORT.findall(module.read_text("utf-8")):
        source = _PACKAGE.joinpath(*dotted.split("."))
        files += [source.with_suffix(".py"), source / "__init__.py"]
        files += [source / f"{name}.py" for name in re.findall(r"\w+", names)]
    return set(filter(Path.is_file, files))
