"""The constants and structures of montgpu.h, whose comments explain them."""

import enum
import operator
from ctypes import Structure, c_char_p, c_int32, c_int64, c_size_t, c_uint8, c_uint64, c_void_p
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

WITH_EXPONENT = 1
WITH_BITS = 2
PACKED = 4
FULL_WIDTH = 8

KEEP_RANDOMNESS = 1

BOUND_BYTES = 512


class Backend(enum.IntEnum):
    AUTO = 0
    CUDA = 1
    CPU = 2


class Operation(enum.IntEnum):
    MODEXP = 0
    MODMUL = 1
    MODEXP_SECRET = 2


class Format(enum.IntEnum):
    UNSIGNED = 0
    SIGNED = 1
    UINT = 2
    INT = 3
    FLOAT = 4


class Kind(enum.IntEnum):
    """The sort of number that an encrypted array holds."""

    UINT = 1
    INT = 2
    BIG_INT = 3
    FULL_WIDTH = 4
    FLOAT = 5


def int64(value: int) -> c_int64:
    """Refuses what ctypes would silently cut short."""
    if not -(2**63) <= operator.index(value) < 2**63:
        raise OverflowError("an argument does not fit 64 bits")
    return c_int64(value)


class Numbers(Structure):
    """montgpu_numbers or montgpu_results, which keeps its memory alive."""

    _fields_ = (("data", c_void_p), ("count", c_size_t), ("width", c_size_t), ("format", c_int64))
    memory: Array

    @classmethod
    def of_rows(cls, rows: Array, form: Format = Format.UNSIGNED) -> Self:
        """Returns the numbers whose bytes are the rows of a matrix."""
        rows = np.ascontiguousarray(rows)
        numbers = cls(rows.ctypes.data, *rows.shape, form)
        numbers.memory = rows
        return numbers

    @classmethod
    def of_machine_type(cls, values: Array) -> Self:
        """Returns an array's integers or floats, in C order. It copies them only if they do not lie so."""
        flat = np.require(values, values.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"]).reshape(-1, 1)
        form = {"u": Format.UINT, "i": Format.INT, "f": Format.FLOAT}[values.dtype.kind]
        return cls.of_rows(flat.view(np.uint8), form)


class Failure(Structure):
    _fields_ = (("index", c_size_t), ("status", c_int32), ("message", c_char_p))


class Config(Structure):
    _fields_ = (("backend", c_int64), ("devices", c_void_p), ("device_count", c_size_t), ("memory_limit", c_int64))
    memory: Array


class Stats(Structure):
    _fields_ = tuple(
        (name, c_int64) for name in ("gpu_items", "cpu_items", "fallbacks", "device_bytes", "handles", "threads")
    )


class Devices(Structure):
    _fields_ = (("in_use", c_uint64), ("lost", c_uint64))


class Shape(Structure):
    _fields_ = tuple((name, c_int64) for name in ("operation", "count", "modulus_bits", "exponent_bits", "one_modulus"))


class Plain(Structure):
    _fields_ = (
        ("values", Numbers),
        ("flags", c_int64),
        ("exponent", c_int64),
        ("bits", c_int64),
        ("slots", c_int64),
        ("headroom", c_int64),
    )
    memory: Array


class Product(Structure):
    _fields_ = (("rows", c_size_t), ("inner", c_size_t), ("columns", c_size_t), ("plain_first", c_int64))


class Bins(Structure):
    _fields_ = (
        ("labels", Numbers),
        ("rows", c_size_t),
        ("features", c_size_t),
        ("count", c_size_t),
        ("by_feature", c_int64),
        ("groups", c_void_p),
        ("group_count", c_size_t),
    )
    memory: list[Array]


class Encoding(Structure):
    _fields_ = (
        ("kind", c_int64),
        ("exponent", c_int64),
        ("slots", c_int64),
        ("slot_bits", c_int64),
        ("bound", c_uint8 * BOUND_BYTES),
    )


class Description(Structure):
    _fields_ = (("count", c_size_t), ("dimensions", c_size_t), ("shape", c_int64 * 255), ("encoding", Encoding))
