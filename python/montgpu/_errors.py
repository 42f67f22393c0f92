"""The library's statuses, as exceptions."""

import enum
import itertools
from collections.abc import Mapping
from types import MappingProxyType

Index = int | tuple[int, ...]


class Status(enum.IntEnum):
    """Why a call or an item failed. These are the statuses of montgpu.h."""

    OK = 0
    ITEMS_FAILED = 1
    INVALID = 2
    BAD_HANDLE = 3
    CLOSED = 4
    CANCELLED = 5
    UNSUPPORTED = 6
    INTERNAL = 7
    OUT_OF_MEMORY = 20
    NO_GPU = 21
    GPU_FAILED = 22
    BAD_MODULUS = 40
    EVEN_MODULUS = 41
    NO_INVERSE = 42
    TOO_LARGE = 43
    BAD_KEY = 60
    MIXED_KEYS = 61
    OVERFLOW = 62
    NOT_FINITE = 63
    BAD_CIPHERTEXT = 64
    BAD_FORMAT = 65
    FAULT = 66


class Error(Exception):
    """A failure of the engine.

    Attributes:
        status: Why the call failed, or why its first failed item did.
        items: The message for each failed item, by index. It is empty if the whole call failed.
        results: What a batch or a decryption with failed items would have returned, and otherwise None.
    """

    status: Status = Status.INVALID
    items: Mapping[Index, str] = MappingProxyType({})
    results: object = None


class InvalidError(Error, ValueError):
    """A bad argument, item, key or ciphertext."""


class RangeError(Error, OverflowError):
    """A Paillier plaintext is outside its range, or could be."""


class OutOfMemoryError(Error, MemoryError):
    """The GPU or the host has no room."""


class DeviceError(Error, RuntimeError):
    """A GPU is missing, has failed or cannot serve, or work with a private key has failed its check."""


class ForkError(Error, RuntimeError):
    """This process was forked from one that had used montgpu."""

    status = Status.UNSUPPORTED


_TYPES: dict[Status, type[Error]] = {
    Status.INTERNAL: Error,
    Status.OVERFLOW: RangeError,
    Status.OUT_OF_MEMORY: OutOfMemoryError,
    Status.NO_GPU: DeviceError,
    Status.GPU_FAILED: DeviceError,
    Status.UNSUPPORTED: DeviceError,
    Status.FAULT: DeviceError,
}

_ITEMS_SHOWN = 3


def call_error(status: Status, message: str) -> Error:
    """Returns the exception for a status."""
    error = _TYPES.get(status, InvalidError)(message)
    error.status = status
    return error


def items_error(first: Status, items: Mapping[Index, str]) -> Error:
    """Returns the exception for some failed items, given the status of the first."""
    causes = [f"item {index}: {items[index]}" for index in itertools.islice(items, _ITEMS_SHOWN)]
    if len(items) > _ITEMS_SHOWN:
        causes.append(f"and {len(items) - _ITEMS_SHOWN} more")
    error = call_error(first, "; ".join(causes))
    error.items = items
    return error
