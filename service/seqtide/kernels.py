"""How numba compiles and caches seqtide's kernels."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])


@cache
def _cache_folder(package: Path) -> str:
    # numba notices a change to a kernel's own file, but not to the kernels that it calls.
    sources = b"".join(path.read_bytes() for path in sorted(package.glob("*.py")))
    root = numba.config.CACHE_DIR or user_cache_path("seqtide") / "kernels"
    return str(Path(root) / hashlib.sha256(sources).hexdigest()[:16])


def kernel(function: F) -> F:
    """Compile on first use, once per machine, and run without the GIL.

    A kernel may call the kernels of its own folder only.
    """
    return _compile(function, counts_references=True)


def leaf(function: F) -> F:
    """A kernel that makes no array, returns only borrowed ones, and calls only other leaves.

    It skips the atomic reference count of every array in its arguments, which can outweigh its work.
    """
    return _compile(function, counts_references=False)


def when_compiling(notify: Callable[[], None]) -> None:
    """Call `notify` if, and when, this process first has to compile a kernel."""
    once = cache(notify)
    hooks = {"on_start": lambda *_: once(), "on_end": lambda *_: None}
    event.register("numba:compile", type("Notice", (event.Listener,), hooks)())


def _compile(function: F, counts_references: bool) -> F:
    folder, usual = _cache_folder(Path(inspect.getfile(function)).parent), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder
    try:
        return cast(
            F,
            numba.njit(
                cache=True,
                nogil=True,
                error_model="numpy",
                _nrt=counts_references,
                forceinline=not counts_references,
            )(function),
        )
    finally:
        numba.config.CACHE_DIR = usual
