"""Integers of any size, to and from the library's big-endian bytes."""

import functools
import struct
from collections.abc import Sequence
from itertools import repeat, starmap

import numpy as np

from montgpu._header import Array, Format, Numbers


def pack(values: Sequence[int], limit: int | None = None) -> Numbers:
    """Returns integers at the width of the longest, with signs only if one is negative.

    One that has more than `limit` bits becomes 2^limit, which the library refuses just the same.
    So one huge number does not widen all the others.
    """
    bits = max(map(int.bit_length, values), default=0)
    if limit is not None and bits > limit:
        return pack([value if value.bit_length() <= limit else 1 << limit for value in values])
    signed = min(values, default=0) < 0
    return pack_to(values, max(1, (bits + signed + 7) // 8), signed)


def pack_to(values: Sequence[int], width: int, signed: bool = False) -> Numbers:
    """Returns integers at a width that they fit."""
    to_bytes = functools.partial(int.to_bytes, signed=True) if signed else int.to_bytes
    # Joining the items would keep them all alive at once, which takes twice as long.
    items = np.fromiter(map(to_bytes, values, repeat(width)), f"V{width}", len(values))
    rows = items.view(np.uint8).reshape(-1, width)
    return Numbers.of_rows(rows, Format.SIGNED if signed else Format.UNSIGNED)


def pack_array(values: Array) -> Numbers:
    """Returns NumPy's integers, with no Python object for each."""
    signed = bool(values.min(initial=0) < 0)
    rows = values.astype(">i8" if signed else ">u8").reshape(-1, 1).view(np.uint8)
    return Numbers.of_rows(rows, Format.SIGNED if signed else Format.UNSIGNED)


def unpack(rows: Array, signed: bool = False) -> list[int]:
    """Returns the integers whose bytes are the rows of a matrix."""
    from_bytes = functools.partial(int.from_bytes, signed=True) if signed else int.from_bytes
    return list(starmap(from_bytes, struct.iter_unpack(f"{rows.shape[1]}s", rows.ravel().data)))
