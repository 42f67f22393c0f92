"""The engine's batches, on integers of any size."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import SupportsIndex

import numpy as np

from montgpu import _integers, _library
from montgpu._engine import engine
from montgpu._errors import Error, Index, items_error
from montgpu._header import Array, Numbers

Integers = SupportsIndex | Iterable[SupportsIndex]
_Operand = list[int] | Array

# The items of a call are all as wide as its widest. Padding may take so many bits, and thrice the items' own.
_FREE_PADDING = 8 * 2**26

# The types of the results that take one byte. The others are as wide as their operands.
_BYTE_RESULTS = {"is_prime": np.bool_, "jacobi": np.int8}


def powmod(x: Integers, y: Integers, m: Integers) -> list[int]:
    """Returns pow(x, y, m) for each item, in variable time.

    Each operand is an integer or a sequence of them. One integer applies to every item, and the other
    operands must be equally long. An item fails if m is not positive, or if y is negative and x has no inverse.

    Raises:
        Error: Its `items` are those that failed, and its `results` have None in their places.
    """
    return _batch("modexp", x=x, y=y, m=m)


def mulmod(x: Integers, y: Integers, m: Integers) -> list[int]:
    """Returns x * y % m for each item, with the rules of `powmod`."""
    return _batch("modmul", x=x, y=y, m=m)


def invert(x: Integers, m: Integers) -> list[int]:
    """Returns pow(x, -1, m) for each item, with the rules of `powmod`."""
    return _batch("modinverse", x=x, m=m)


def gcd(x: Integers, y: Integers) -> list[int]:
    """Returns math.gcd(x, y) for each item, with the rules of `powmod`."""
    return _batch("gcd", x=x, y=y)


def jacobi(x: Integers, m: Integers) -> list[int]:
    """Returns the Jacobi symbol (x/m) for each item, with the rules of `powmod`. An even m fails."""
    return _batch("jacobi", x=x, m=m)


def is_prime(n: Integers) -> list[bool]:
    """Reports whether each number is prime, with the rules of `powmod`.

    A composite passes with probability at most 2^-128, even if it was chosen to.
    """
    return _batch("is_prime", n=n)  # type: ignore[return-value]


def _batch(name: str, **named: Integers) -> list[int]:
    operands = [_to_operand(values, label) for label, values in named.items()]
    results: list[int] = []
    failed: dict[Index, str] = {}
    statuses = []
    for part in _parts(operands, _count(named, operands)):
        numbers = [_pack(operand if len(operand) == 1 else operand[part]) for operand in operands]
        rows = room_for(name, numbers, part.stop - part.start)
        try:
            _library.call(name, engine(), *numbers, Numbers.of_rows(rows))
        except Error as error:
            if not error.items:
                raise
            statuses.append(error.status)
            failed.update((part.start + index, message) for index, message in error.items.items())
        results += rows.view(_BYTE_RESULTS[name]).ravel().tolist() if name in _BYTE_RESULTS else _integers.unpack(rows)
    if failed:
        failure = items_error(statuses[0], failed)
        failure.results = [None if i in failed else result for i, result in enumerate(results)]
        raise failure
    return results


def room_for(name: str, operands: Sequence[Numbers], count: int) -> Array:
    """Returns a row of bytes for each result of an operation."""
    bounding = operands if name == "gcd" else operands[-1:]
    width = 1 if name in _BYTE_RESULTS else max(operand.width for operand in bounding)
    return np.empty((count, width), np.uint8)


def _to_operand(values: Integers, name: str) -> _Operand:
    if isinstance(values, np.ndarray):
        if values.ndim > 1:
            raise ValueError(f"{name} has {values.ndim} dimensions, and a batch has one; use {name}.ravel()")
        flat = _integers.unmasked(values).reshape(-1)
        return flat if flat.dtype.kind in "biu" else _integers.to_ints(flat, name)
    if isinstance(values, SupportsIndex):
        return [operator.index(values)]
    if isinstance(values, Iterable) and not isinstance(values, str | bytes | bytearray):
        return _integers.to_ints(values, name)
    raise TypeError(f"{name} is {type(values).__name__}, and not an integer or a sequence of integers")


def _count(names: Iterable[str], operands: Sequence[_Operand]) -> int:
    counts = set(map(len, operands)) - {1}
    if len(counts) > 1:
        held = ", ".join(f"{name} has {len(operand)}" for name, operand in zip(names, operands, strict=True))
        raise ValueError(f"each operand must have one number, or as many as the others, but {held}")
    return counts.pop() if counts else 1


def _pack(operand: _Operand) -> Numbers:
    return _integers.pack(operand) if isinstance(operand, list) else _integers.pack_array(operand)


def _parts(operands: Sequence[_Operand], count: int) -> Iterator[slice]:
    """Cuts a batch into calls. There is just one, unless a few long numbers would widen a great many short ones."""
    bits = np.zeros(count, np.int64)
    for operand in operands:
        if isinstance(operand, list) and len(operand) > 1:
            bits += np.fromiter(map(int.bit_length, operand), np.int64, count)

    def halve(start: int, stop: int) -> Iterator[slice]:
        part = bits[start:stop]
        if part.max(initial=0) * part.size <= 4 * part.sum() + _FREE_PADDING:
            yield slice(start, stop)
        else:
            middle = (start + stop) // 2
            yield from halve(start, middle)
            yield from halve(middle, stop)

    return halve(0, count)
