"""NumPy's axes, in terms of the library's flat arrays."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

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
    """Returns the sum to which each item goes, in a view that takes little memory, and the shape of the sums."""
    axes = range(len(shape)) if axis is None else normalize_axis_tuple(axis, len(shape))
    kept = tuple(1 if i in axes else length for i, length in enumerate(shape))
    labels = np.broadcast_to(positions(kept), shape)
    return labels, kept if keepdims else tuple(length for i, length in enumerate(shape) if i not in axes)
