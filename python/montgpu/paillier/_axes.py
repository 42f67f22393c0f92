"""NumPy's axes, in terms of the library's flat arrays."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from montgpu import _arraylike
from montgpu._header import Array

Shape = tuple[int, ...]


def positions(shape: Shape) -> Array:
    """Returns each item's place in the flat array. Indexing, broadcasting or transposing this says what to gather."""
    return np.arange(math.prod(shape), dtype=np.int64).reshape(shape)


def flat(indices: ArrayLike) -> Array:
    """Returns indices or labels as the library reads them."""
    return np.ascontiguousarray(indices, np.int64).reshape(-1)


def hollow(shape: Shape) -> Array:
    """Returns an array that takes no memory, on which NumPy can check a shape."""
    return np.broadcast_to(np.int8(0), shape)


def joined_positions(shapes: Sequence[Shape]) -> list[Array]:
    """Is `positions` for each of some arrays, given that they lie one after another."""
    starts = itertools.accumulate(map(math.prod, shapes), initial=0)
    return [positions(shape) + start for shape, start in zip(shapes, starts, strict=False)]


def sum_labels(shape: Shape, axis: int | Shape | None, keepdims: bool) -> tuple[Array, Shape]:
    """Returns the labels of an array's sums along some axes, as (items, 1), and the shape of the sums."""
    axes = range(len(shape)) if axis is None else normalize_axis_tuple(axis, len(shape))
    kept = tuple(1 if i in axes else length for i, length in enumerate(shape))
    labels = np.broadcast_to(positions(kept), shape).reshape(-1, 1)
    return labels, kept if keepdims else tuple(length for i, length in enumerate(shape) if i not in axes)


def bin_labels(bins: ArrayLike, minlength: int, shape: Shape) -> tuple[Array, Shape]:
    """Returns the labels of a histogram of an array's first axis, as (items, columns), and the histogram's shape."""
    given = _arraylike.to_labels(bins, "bins")
    if not shape or given.ndim not in (1, 2) or len(given) != shape[0]:
        raise ValueError(f"bins of shape {given.shape} do not have a bin or a row for each item of shape {shape}")
    if minlength < 0 or given.min(initial=0) < -1:
        raise ValueError("neither bins nor minlength may be negative, but a bin of -1 leaves its item out")
    count = max(minlength, int(given.max()) + 1 if given.size else 0)

    # Each of the items of a row has a group of its own in each bin.
    columns = math.prod(given.shape[1:])
    inner = math.prod(shape[1:])
    by_row = given.astype(np.int64).reshape(shape[0], 1, columns)
    labels = by_row if inner == 1 else np.where(by_row < 0, -1, by_row * inner + positions((inner, 1)))
    return labels.reshape(math.prod(shape), columns), (*given.shape[1:], count, *shape[1:])
