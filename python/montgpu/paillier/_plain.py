"""Plain values, from whatever NumPy takes to what the library does."""

import copy
import numbers
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from montgpu import _header, _integers
from montgpu._header import Array, Numbers, int64

# No key holds a longer plaintext.
MAX_KEY_BITS = 4096


class Plain:
    """An operand with declarations, as in `c * Plain(weights, exponent=-6, bits=4)`. They are public.

    Args:
        values: Integers or floats, of any shape.
        exponent: Floats are rounded to multiples of 16^exponent, and by default of 16^-32. A higher one
            leaves more room, and makes multipliers shorter and so faster.
        bits: No magnitude is above 2^bits. By default the range is that of the dtype.
        full_width: Integers may reach n/3, as in python-paillier, and can then overflow unnoticed.
    """

    def __init__(
        self, values: ArrayLike, *, exponent: int | None = None, bits: int | None = None, full_width: bool = False
    ) -> None:
        self.values = _to_array(values)
        self.exponent = exponent
        self.bits = bits
        self.full_width = full_width

    def _with(self, values: Array) -> Self:
        """Returns the same declarations for these values, rearranged."""
        other = copy.copy(self)
        other.values = values
        return other

    def _to_c(self) -> _header.Plain:
        if self.full_width or self.values.dtype == object:
            values = _integers.pack(_integers.to_ints(self.values.ravel().tolist(), "values"), MAX_KEY_BITS)
        else:
            values = Numbers.of_machine_type(self.values)
        c = _header.Plain(values)
        c.memory = values.memory
        if self.exponent is not None:
            c.flags |= _header.WITH_EXPONENT
            c.exponent = int64(self.exponent)
        if self.bits is not None:
            c.flags |= _header.WITH_BITS
            c.bits = int64(self.bits)
        if self.full_width:
            c.flags |= _header.FULL_WIDTH
        return c


def _to_array(values: ArrayLike) -> Array:
    """Returns machine integers, float32, float64, or objects that are all integers."""
    array = _integers.unmasked(np.asanyarray(values))
    if array.dtype == object or (isinstance(values, Sequence) and _may_be_rounded(array)):
        array = _from_objects(np.array(values, dtype=object))
    match array.dtype.kind:
        case "b":
            return array.astype(np.uint8)
        case "f":
            return array.astype(np.float32 if array.itemsize <= 4 else np.float64, copy=False)
        case "i" | "u" | "O":
            return array
    raise TypeError(f"plain values are integers or floats, and not {array.dtype}")


def _may_be_rounded(array: Array) -> bool:
    """NumPy makes floats of a list of integers that no one type holds, such as [-1, 2**63]."""
    return array.dtype == np.float64 and bool((np.abs(array) >= 2**53).any())


def _from_objects(array: Array) -> Array:
    types = set(map(type, array.flat))
    for kind in types:
        if not issubclass(kind, numbers.Real):
            raise TypeError(f"plain values are integers or floats, and not {kind.__name__}")
    return array if all(issubclass(kind, numbers.Integral) for kind in types) else array.astype(np.float64)
