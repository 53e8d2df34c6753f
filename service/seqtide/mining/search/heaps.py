"""Binary heaps of integers, with the greatest on top. The caller keeps each one's size."""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner
from seqtide.mining.bitmaps.bits import int64

NODE_BITS = 32
NODE_MASK = 2**NODE_BITS - 1


@inner
def key(support: int, node: int) -> int:
    """Orders nodes by support. Of equals the newest comes first, so that ties go depth first."""
    return int64(support) << NODE_BITS | node


@inner
def push(heap: NDArray[np.int64], size: int, value: int) -> int:
    """Returns the new size."""
    at = size
    while at and heap[(at - 1) >> 1] < value:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = value
    return size + 1


@inner
def pop(heap: NDArray[np.int64], size: int) -> int:
    """Remove the top. Returns the new size."""
    size -= 1
    at, value = 0, heap[size]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += int(child + 1 < size and heap[child + 1] > heap[child])
        if heap[child] <= value:
            break
        heap[at], at = heap[child], child
    heap[at] = value
    return size
