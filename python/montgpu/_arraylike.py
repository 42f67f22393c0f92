"""From whatever holds numbers to a NumPy array. Every operand comes this way.

Nothing here imports pandas, Arrow or PyTorch: their objects are known by what they can do.
"""

import array
import decimal
import itertools
import numbers
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import SupportsIndex

import numpy as np

from montgpu._header import Array

# Every integer up to this magnitude is a float64.
_EXACT_IN_FLOAT = 2**53

# The names of the types of None, pandas.NA and numpy.ma.masked.
_MISSING_TYPES = {"NoneType", "NAType", "MaskedConstant"}


def to_array(values: object) -> Array:
    """Returns any array, table, tensor, nested sequence or single number as an array.

    No integer is rounded: where no machine type holds all the items exactly, they stay objects.
    No mask is dropped: if an item is masked, None or NA, the result is a masked array.
    """
    if type(values).__name__ in _MISSING_TYPES:
        return np.ma.masked_array(False, True)
    columns = _columns_of(values)
    if columns:
        return np.moveaxis(stack([to_array(column) for column in columns]), 0, 1)
    if _is_sequence(type(values)) and not _has_own_array(type(values)):
        return _from_items(list(values))  # type: ignore[call-overload]
    if hasattr(values, "detach"):  # a tensor, which may have a gradient or lie on a GPU
        values = values.detach().cpu()
    given = np.asanyarray(values) if _has_own_array(type(values)) else _from_scalars([values]).reshape(())
    plain = np.asarray(given)
    mask = np.ma.getmask(given)
    if plain.dtype == object and plain.ndim and _holds_more_than_scalars(set(map(type, plain.flat))):
        items = _from_items([None if hidden else item for item, hidden in np.broadcast(plain, mask)])
        return shape_tensors(items.reshape(plain.shape + items.shape[1:]), getattr(values, "type", None))
    return np.ma.masked_array(plain, mask) if np.any(mask) else plain


def shape_tensors(rows: Array, arrow_type: object) -> Array:
    """Gives each row its shape, if the type is that of Arrow's or Ray's tensors. They store their rows flat."""
    shape = getattr(arrow_type, "shape", None)
    if not isinstance(shape, list | tuple) or None in shape:
        return rows
    order = getattr(arrow_type, "permutation", None) or range(len(shape))
    return rows.reshape(len(rows), *shape).transpose(0, *(axis + 1 for axis in order))


def _columns_of(values: object) -> list[object]:
    """Returns the columns of a table. NumPy would give them all one type, and so might round integers."""
    if isinstance(values, np.ndarray):
        return [values[name] for name in values.dtype.names or ()] if values.ndim == 1 else []
    if hasattr(type(values), "columns"):
        for method in "itercolumns", "iter_columns":  # Arrow's, and Polars'
            if hasattr(type(values), method):
                return list(getattr(values, method)())
        if hasattr(values, "items"):  # pandas'
            return [column for _, column in values.items()]
    return []


def _has_own_array(kind: type) -> bool:
    protocols = "__array__", "__array_interface__", "__array_struct__"
    return issubclass(kind, array.array | memoryview) or any(hasattr(kind, name) for name in protocols)


def _is_sequence(kind: type) -> bool:
    return issubclass(kind, Iterable) and not issubclass(kind, str | bytes | bytearray | Mapping | numbers.Number)


def _holds_more_than_scalars(kinds: set[type]) -> bool:
    def is_array(kind: type) -> bool:
        return _is_sequence(kind) or (_has_own_array(kind) and not issubclass(kind, np.generic))

    return any(is_array(kind) or kind.__name__ in _MISSING_TYPES for kind in kinds)


def _from_items(items: list[object]) -> Array:
    kinds = set(map(type, items))
    if not _holds_more_than_scalars(kinds):
        return _from_scalars(items)

    # The common nestings need no step for each row.
    if kinds <= {list, tuple} and len(set(map(len, items))) == 1:  # type: ignore[arg-type]
        flat = _from_items(list(itertools.chain.from_iterable(items)))  # type: ignore[arg-type]
        return flat.reshape(len(items), len(flat) // len(items), *flat.shape[1:])
    if kinds == {np.ndarray} and len(set(map(operator.attrgetter("dtype", "shape"), items))) == 1:
        return to_array(np.array(items))
    missing = {kind for kind in kinds if kind.__name__ in _MISSING_TYPES}
    if not _holds_more_than_scalars(kinds - missing):
        mask = [type(item) in missing for item in items]
        filled = [False if hidden else item for item, hidden in zip(items, mask, strict=True)]
        return np.ma.masked_array(_from_scalars(filled), mask)
    return stack([to_array(item) for item in items])


def _from_scalars(items: Sequence[object]) -> Array:
    kinds = set(map(type, items))
    if all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds):
        given = np.array(items)
        integers = {kind for kind in kinds if not issubclass(kind, float | np.inexact)}
        # NumPy makes floats of integers that are beside floats, or that no one type holds, such as [-1, 2**63].
        if given.dtype.kind != "f" or not integers or (integers != kinds and _fit_floats(given)):
            return given
    return np.fromiter(items, object, len(items))


def _fit_floats(values: Array) -> bool:
    """Reports whether the magnitudes are too small for an integer among them to be rounded in a float64."""
    limit = np.float64(_EXACT_IN_FLOAT)
    return not (np.ma.getdata(values) >= limit).any() and not (np.ma.getdata(values) <= -limit).any()


def stack(parts: Sequence[Array]) -> Array:
    """Is np.stack for results of `to_array`, which keeps its promises."""
    if len({part.shape for part in parts}) > 1:
        raise ValueError("the rows or columns have unequal lengths, or one is missing")
    for part in parts:
        if part.dtype.kind in "mM":  # as objects, these would become integers
            raise TypeError(f"a row or column is {part.dtype}, and not numbers")
    if any(part.dtype.kind not in "biuf" for part in parts):
        dtype = np.dtype(object)
    else:
        dtype = np.result_type(*{part.dtype for part in parts})
    integers = [part for part in parts if part.dtype.kind in "biu"]
    if dtype.kind == "f" and (len(integers) == len(parts) or not all(map(_fit_floats, integers))):
        dtype = np.dtype(object)
    stacked = np.stack([np.ma.getdata(part) for part in parts], dtype=dtype)
    if any(map(np.ma.isMaskedArray, parts)):
        return np.ma.masked_array(stacked, np.stack([np.ma.getmaskarray(part) for part in parts]))
    return stacked


def _refuse_missing(missing: Array, name: str) -> None:
    if missing.any():
        index = ", ".join(map(str, np.unravel_index(missing.argmax(), missing.shape or 1)))
        raise ValueError(f"item {index} of {name} is missing (masked, null or NaN); fill or drop it first")


def to_integers(values: object, name: str) -> Array:
    """Returns machine integers or bools, or objects that are all Python's integers."""
    given = to_array(values)
    if given.dtype.kind == "f" or np.ma.isMaskedArray(given):
        _refuse_missing(np.ma.filled(given != given, True), name)
    if given.dtype.kind in "biu":
        return given
    if isinstance(values, list | tuple) and given.ndim == 1:
        given = np.fromiter(values, object, len(values))  # so that the message names the item that is no integer
    if set(map(type, given.flat)) <= {int}:
        return given.astype(object, copy=False)
    names = (f"item {i} of {name}" if given.ndim else name for i in itertools.count())
    return np.fromiter(map(_to_int, given.flat, names), object, given.size).reshape(given.shape)


def _to_int(value: object, name: str) -> int:
    if isinstance(value, SupportsIndex):
        return operator.index(value)
    if isinstance(value, np.bool_) or _is_whole_decimal(value):
        return int(value)  # type: ignore[call-overload,no-any-return]
    raise TypeError(f"{name} is {type(value).__name__}, and not an integer")


def _is_whole_decimal(value: object) -> bool:
    """A database gives its long integers so. One such as 1E+999999999 is left out: it would take hours to convert."""
    if not isinstance(value, decimal.Decimal) or not value.is_finite():
        return False
    return value == value.to_integral_value() and value.adjusted() < 10**4


def to_numbers(values: object, name: str) -> Array:
    """Returns machine integers, float32, float64, or objects that are all Python's integers."""
    given = to_array(values)
    _refuse_missing(np.asarray(np.ma.getmask(given)), name)
    match given.dtype.kind:
        case "b":
            return given.astype(np.uint8)
        case "i" | "u":
            return given
        case "f":
            return given.astype(np.float32 if given.itemsize <= 4 else np.float64, copy=False)
        case "O":
            return _from_objects(given, name)
    if np.can_cast(given.dtype, np.float32):  # such as bfloat16
        return given.astype(np.float32)
    raise TypeError(f"{name} must be integers or floats, and not {given.dtype}")


def _from_objects(given: Array, name: str) -> Array:
    others = {kind for kind in set(map(type, given.flat)) if not issubclass(kind, SupportsIndex | np.bool_)}
    if not others:
        return to_integers(given, name)
    for kind in others:
        if not issubclass(kind, numbers.Real | decimal.Decimal):
            raise TypeError(f"{name} must be integers or floats, and not {kind.__name__}")
    floats = given.astype(np.float64)
    for i in np.flatnonzero(np.isfinite(floats) & (np.abs(floats) >= _EXACT_IN_FLOAT)):
        item = given.flat[i]
        is_whole = item.denominator == 1 if isinstance(item, numbers.Rational) else _is_whole_decimal(item)
        if is_whole and int(item) != int(floats.flat[i]):
            raise ValueError(
                f"item {i} of {name} is an integer that a float would round, and there are floats or decimals "
                "among the items; keep the integers apart as Python's int, or make floats of them yourself"
            )
    return floats


def to_labels(values: object, name: str) -> Array:
    """Returns bins or groups as machine integers, as narrow as they came, with -1 for a missing one."""
    given = to_array(values)
    missing = np.ma.getmask(given)
    labels = np.ma.getdata(given)
    if labels.dtype == object:
        kinds = {kind for kind in set(map(type, labels.flat)) if not issubclass(kind, numbers.Real | decimal.Decimal)}
        if kinds - {np.bool_}:
            advice = "for categories of another sort, give their codes"
            raise TypeError(f"{name} are integers, and not {kinds.pop().__name__}; {advice}")
        labels = labels.astype(np.float64)
    match labels.dtype.kind:
        case "b":
            labels = labels.view(np.int8)
        case "f":  # as pandas holds integers of which some are missing
            labels = _whole(np.where(missing | np.isnan(labels), -1, labels), name)
        case "i" | "u":
            pass
        case _:
            raise TypeError(f"{name} are integers, and not {labels.dtype}")
    if np.any(missing):
        labels = np.where(missing, np.int8(-1), labels)
        return _whole(labels, name) if labels.dtype.kind == "f" else labels  # only a float holds uint64 and -1
    return labels


def _whole(labels: Array, name: str) -> Array:
    with np.errstate(invalid="ignore"):
        whole = labels.astype(np.int32)
    if not np.array_equal(whole, labels):
        raise ValueError(f"{name} are whole numbers below 2**31, and one of these is not")
    return whole
