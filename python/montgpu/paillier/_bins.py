"""The bins and groups of a histogram, as the library takes them."""

import operator

import numpy as np
from numpy.typing import ArrayLike

from montgpu import _arraylike, _header
from montgpu._header import Array, Numbers, int64
from montgpu.paillier import _axes
from montgpu.paillier._axes import Shape


def to_c(
    shape: Shape, bins: ArrayLike, minlength: int, groups: ArrayLike | None, group_count: int | None
) -> tuple[_header.Bins, Shape]:
    """Returns the montgpu_bins for the first axis of an array of some shape, and the shape of its histograms."""
    labels = _arraylike.to_labels(bins, "bins")
    if not shape or labels.ndim not in (1, 2) or len(labels) != shape[0]:
        raise ValueError(f"bins of shape {labels.shape} do not have a bin or a row for each item of shape {shape}")
    if operator.index(minlength) < 0:
        raise ValueError("minlength may not be negative")
    count = minlength if minlength > np.iinfo(labels.dtype).max else max(minlength, _count_of(labels))

    by_feature = labels.flags.f_contiguous and not labels.flags.c_contiguous
    numbers = Numbers.of_machine_type(labels.T if by_feature else labels)
    features = labels.shape[1] if labels.ndim == 2 else 1
    c = _header.Bins(numbers, len(labels), features, int64(count).value, by_feature)
    c.memory = [numbers.memory]
    result = (*labels.shape[1:], count, *shape[1:])
    if groups is None:
        if group_count is not None:
            raise ValueError("group_count needs groups")
        return c, result

    group_of_row = _arraylike.to_labels(groups, "groups")
    if group_of_row.shape != shape[:1]:
        raise ValueError(f"groups of shape {group_of_row.shape} do not have a group for each row of shape {shape}")
    needed = _count_of(group_of_row)
    group_count = needed if group_count is None else operator.index(group_count)
    if group_count < needed:
        raise ValueError(f"there is a group {needed - 1}, and group_count is {group_count}")
    c.memory.append(_axes.flat(group_of_row))
    c.groups = c.memory[-1].ctypes.data
    c.group_count = int64(group_count).value
    return c, (group_count, *result)


def _count_of(labels: Array) -> int:
    return max(0, int(labels.max()) + 1) if labels.size else 0
