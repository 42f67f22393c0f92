"""Plain values on their way out of the library."""

import math

import numpy as np
from numpy.typing import DTypeLike

from montgpu import _integers, _library
from montgpu._errors import Error
from montgpu._header import Array, Format, Kind, Numbers
from montgpu.paillier._axes import Shape
from montgpu.paillier._encoding import Encoding

_DTYPES: dict[Kind, type] = {
    Kind.UINT: np.uint64,
    Kind.INT: np.int64,
    Kind.BIG_INT: object,
    Kind.FULL_WIDTH: object,
    Kind.FLOAT: np.float64,
}


def receive(name: str, *arguments: object, shape: Shape, encoding: Encoding, dtype: DTypeLike | None) -> Array:
    """Calls a function that writes the values of an encrypted array with that shape and encoding."""
    shape += encoding.slot_shape
    dtype = np.dtype(_DTYPES[encoding.kind] if dtype is None else dtype)
    if dtype not in _DTYPES.values():
        raise TypeError(f"decryption gives float64, int64, uint64 or object, and not {dtype}")
    if dtype.hasobject:
        width = encoding.bound.bit_length() // 8 + 1
        room = Numbers.of_rows(np.empty((math.prod(shape), width), np.uint8), Format.SIGNED)
    else:
        room = Numbers.of_machine_type(np.empty(shape, dtype))

    def values() -> Array:
        if dtype.hasobject:
            return np.array(_integers.unpack(room.memory, signed=True), object).reshape(shape)
        return room.memory.view(dtype).reshape(shape)

    try:
        _library.call(name, *arguments, room, shape=shape)
    except Error as error:
        if error.items:
            error.results = values()
        raise
    return values()
