"""Plain values, with what is declared about them."""

import copy
from typing import Self

from numpy.typing import ArrayLike

from montgpu import _arraylike, _header, _integers
from montgpu._header import Array, Numbers, int64

# No key holds a longer plaintext.
MAX_KEY_BITS = 4096

# On a packed array, a float with no declarations multiplies in steps of 2^-96, since each bit costs headroom.
PACKED_MULTIPLIER_EXPONENT = -24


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
        self.values = _arraylike.to_numbers(values, "the values")
        self.exponent = exponent
        self.bits = bits
        self.full_width = full_width

    def _with(self, values: Array) -> Self:
        """Returns the same declarations for these values, rearranged."""
        other = copy.copy(self)
        other.values = values
        return other

    def _as_multiplier(self, packed: bool) -> Self:
        """Returns the same values, with the exponent that suits the array that they multiply."""
        other = copy.copy(self)
        if packed and self.values.dtype.kind == "f" and self.exponent is None and self.bits is None:
            other.exponent = PACKED_MULTIPLIER_EXPONENT
        return other

    def _to_c(self) -> _header.Plain:
        if self.full_width or self.values.dtype == object:
            integers = _arraylike.to_integers(self.values, "the values")
            values = _integers.pack(integers.ravel().tolist(), MAX_KEY_BITS)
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
