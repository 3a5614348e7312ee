"""Turns bit masks into lists of row numbers, without a branch for each row."""

import numpy as np

from untaught.core.arrays import Array
from untaught.kernels.jit import inlined
from untaught.kernels.simd import LANES, count_bits, load, spread, store

# For each byte, the places of its set bits come first among its eight entries.
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_PLACES = np.append(np.argsort(1 - _BITS, kind="stable"), [0] * LANES).astype(np.int32)


@inlined
def append_bits(rows: Array, count: int, first: int, bits: int, stop: int) -> int:
    """Append `first + b` to `rows[:count]` for each of the 64 bits `b` that is set, below `stop`.

    Returns the new count. `rows` needs `LANES` spare entries.
    """
    if stop - first < 64:
        bits &= (1 << stop - first) - 1
    for shift in range(0, 64, 8):
        byte = bits >> shift & 255
        store(rows, count, load(_PLACES, byte * 8) + spread(np.int32(first + shift)))
        count += count_bits(byte)
    return count
