"""What the plaintexts of an array mean."""

import ctypes
import dataclasses

from montgpu import _header, _library
from montgpu._header import Kind, int64


@dataclasses.dataclass(frozen=True)
class Encoding:
    """What the plaintexts of an array mean: a value is mantissa * 16^exponent. It is public.

    Attributes:
        kind: The sort of number.
        exponent: Zero for all but floats.
        bound: The largest magnitude that a mantissa may have. Zero asks for the kind's default.
        slots: How many values are packed into an item, or 0 if the array is not packed.
        slot_bits: The length of each slot.
    """

    kind: Kind
    exponent: int = 0
    bound: int = dataclasses.field(default=0, repr=False)
    slots: int = 0
    slot_bits: int = 0

    @property
    def slot_shape(self) -> tuple[int, ...]:
        """The axis that the values have and the ciphertexts lack, if there is one."""
        return (self.slots,) if self.slots else ()


def to_c(encoding: Encoding) -> _header.Encoding:
    """Returns a montgpu_encoding."""
    c = _header.Encoding(*map(int64, (encoding.kind, encoding.exponent, encoding.slots, encoding.slot_bits)))
    c.bound[:] = encoding.bound.to_bytes(_header.BOUND_BYTES)
    return c


def describe(array: _library.Handle) -> tuple[Encoding, tuple[int, ...]]:
    """Returns an array's encoding, and the shape that the library knows it by."""
    description = _header.Description()
    _library.call("array_describe", array, ctypes.byref(description), brief=True)
    c = description.encoding
    encoding = Encoding(Kind(c.kind), c.exponent, int.from_bytes(bytes(c.bound)), c.slots, c.slot_bits)
    return encoding, tuple(description.shape[: description.dimensions])
