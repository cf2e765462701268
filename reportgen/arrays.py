"""Define the array types, and pass over many rows in blocks that stay in the cache."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Rows = slice | Ints | Mask
T = TypeVar("T")

BLOCK_CELLS = 1 << 17
MIN_BLOCKS_FOR_THREADS = 8
_blas_lock = threading.Lock()


def map_blocks(size: int, work: Callable[[slice], T], width: int = 2) -> list[T]:
    """Return `work` of each block of rows, in order. The blocks, and so their sums, never depend on the machine.

    `size` is the number of rows, and `width` the cells that `work` touches in each, which sets a block's length.
    """
    step = max(BLOCK_CELLS // width, 8 * width)
    blocks = [slice(start, min(start + step, size)) for start in range(0, size, step)]

    def quietly(block: slice) -> T:
        with np.errstate(all="ignore"):
            return work(block)

    if len(blocks) < MIN_BLOCKS_FOR_THREADS:
        return [quietly(block) for block in blocks]
    from concurrent.futures import ThreadPoolExecutor

    with _single_threaded_blas(), ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(quietly, blocks))


@contextmanager
def _single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread for a while, since its threads would compete with those that work on the blocks."""
    with ExitStack() as stack:
        if _blas_lock.acquire(blocking=False):  # one pass at a time, so that only the caller's is restored
            stack.callback(_blas_lock.release)
            stack.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        yield


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def fill_by_blocks(size: int, work: Callable[[slice], Floats], width: int = 2) -> Floats:
    """Compute a value for each row, with no temporary array larger than a block."""
    values = np.empty(size)
    map_blocks(size, lambda block: values.__setitem__(block, work(block)), width)
    return values


def rows_where(size: int, holds: Callable[[slice], Mask]) -> Ints:
    return np.concatenate(map_blocks(size, lambda block: block.start + np.flatnonzero(holds(block))))


def largest(size: int, score: Callable[[slice], Floats], count: int) -> Ints:
    """Return the `count` rows with the largest scores, largest first, skipping any whose score is NaN."""

    def best_of(block: slice) -> tuple[Ints, Floats]:
        scores = score(block)
        # Few rows beat the best of a thin sample, which spares a selection among them all.
        thin = np.sort(scores[::64][~np.isnan(scores[::64])])
        rows = np.flatnonzero(scores >= (thin[-count] if len(thin) >= count else -np.inf))
        rows = rows[np.argsort(-scores[rows], kind="stable")[:count]]
        return rows + block.start, scores[rows]

    rows, scores = map(np.concatenate, zip(*map_blocks(size, best_of)))
    return rows[np.argsort(-scores, kind="stable")[:count]]


def factorize(*columns: Floats) -> tuple[Ints, int]:
    """Return a code for each row, shared by the rows that agree in every column, and the number of codes."""
    codes, count = _codes(columns[0])
    for column in columns[1:]:
        if count == len(codes):
            break
        others, other_count = _codes(column)
        codes, count = _codes(codes * float(other_count) + others)
    return codes, count


def sums_by(codes: Ints, count: int, terms: Callable[[slice], Any]) -> Floats:
    """Sum the rows' terms for each code, with no temporary array larger than a block."""
    sums = np.zeros(count)
    for block in (slice(start, start + BLOCK_CELLS) for start in range(0, len(codes), BLOCK_CELLS)):
        np.add.at(sums, codes[block].astype(np.intp), terms(block))
    return sums


def _codes(values: Floats) -> tuple[Ints, int]:
    if len(values) < BLOCK_CELLS:
        distinct, codes = np.unique(values, return_inverse=True)
        return codes, len(distinct)
    # Hashing is several times faster than sorting here, and repays the import.
    import pyarrow.compute as pc

    encoded = pc.dictionary_encode(to_arrow(np.ascontiguousarray(values)))
    return from_arrow(encoded.indices), len(encoded.dictionary)


# Arrow's own conversions import pandas where it is installed, which takes longer than a small report.
def to_arrow(values: NDArray[Any]) -> Any:
    import pyarrow as pa

    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def text_to_arrow(texts: Iterable[str]) -> Any:
    import pyarrow as pa

    encoded = [text.encode() for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(pa.string(), len(encoded), [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))])


def from_arrow(array: Any) -> NDArray[Any]:
    """Convert an Arrow array of numbers, whole or in chunks, to NumPy. Nulls become NaN."""
    import pyarrow as pa

    if isinstance(array, pa.ChunkedArray):
        return np.concatenate([from_arrow(chunk) for chunk in array.chunks] or [np.empty(0)])
    if not len(array):
        return np.empty(0)
    if not array.null_count:
        return np.from_dlpack(array)
    present, content = array.buffers()
    values = np.from_dlpack(pa.Array.from_buffers(array.type, len(array), [None, content], offset=array.offset))
    bits = np.unpackbits(np.frombuffer(present, np.uint8), bitorder="little")
    return np.where(bits[array.offset : array.offset + len(array)], values, np.nan)


def is_indicator(values: Floats) -> bool:
    """Tell whether the values are all 0 or 1."""
    return all(((each == 0) | (each == 1)).all() for each in (values[:100], values))
