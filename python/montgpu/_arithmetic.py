"""The engine's batches, on integers of any size."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from montgpu import _arraylike, _integers, _library
from montgpu._engine import engine
from montgpu._errors import Error, Index, Status, items_error
from montgpu._header import Array, Numbers

Integers = SupportsIndex | Iterable[SupportsIndex] | ArrayLike

# The items of a call are all as wide as its widest. Its operands and results
# may take so many bits more than four times the operands' own.
_FREE_PADDING = 8 * 2**26

_MAX_EXPONENT_BITS = 2**20

# The types of the results that take one byte.
_BYTE_RESULTS = {"is_prime": np.bool_, "jacobi": np.int8}


def powmod(x: Integers, y: Integers, m: Integers) -> list[int]:
    """Returns pow(x, y, m) for each item, in variable time.

    Each operand is an integer, or a list, array, column or tensor of them. One integer applies to every item,
    and the other operands must be equally long. An item fails if m is not positive,
    or if y is negative and x has no inverse.

    Raises:
        Error: Its `items` are those that failed, and its `results` have None in their places.
    """
    return _batch("modexp", x=x, y=y, m=m)


def powmod_sec(x: Integers, y: Integers, m: Integers, bits: int | None = None) -> list[int]:
    """Is `powmod` in constant time, for odd moduli and secret exponents from 0 to 2**bits - 1.

    By default `bits` is the length of the longest modulus. That length, `bits` and the number of items are public,
    as is a base that is negative or longer. Python's own integers show their lengths, and cannot be wiped.
    """
    operands = _to_operands(x=x, y=y, m=m)
    count = _count(operands)
    bases, exponents, moduli = (operand.astype(object) for operand in operands)
    moduli = np.maximum(moduli, 0)
    modulus_bits = max(1, moduli.max(initial=0).bit_length())
    bits = modulus_bits if bits is None else operator.index(bits)
    if not 0 < bits <= _MAX_EXPONENT_BITS:
        raise ValueError(f"bits is from 1 to {_MAX_EXPONENT_BITS}, and not {bits}")
    if (bases < 0).any():
        bases = bases % np.maximum(moduli, 1)
    outside = exponents >> bits != 0
    exponents = np.where(outside, 0, exponents)

    results = _Results()
    message = f"the exponent is negative or has more than {bits} bits; declare its length as bits"
    results.fail(np.flatnonzero(np.broadcast_to(outside, count)).tolist(), Status.TOO_LARGE, message)
    lengths = max(modulus_bits, bases.max(initial=0).bit_length()), bits, modulus_bits
    step = max(1, 8 * _FREE_PADDING // sum(lengths))
    for start in range(0, count, step):
        part = slice(start, min(count, start + step))
        numbers = [
            _integers.pack_to(_part_of(operand, part).tolist(), _bytes_for(length))
            for operand, length in zip((bases, exponents, moduli), lengths, strict=True)
        ]
        results.compute("modexp_secret", numbers, part, numbers[-1].width)
        for secrets in numbers:
            secrets.memory.fill(0)
    return results.finish()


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


class _Results:
    """Collects the results and the failed items of a batch's calls."""

    def __init__(self) -> None:
        self._values: list[int] = []
        self._failed: dict[int, tuple[Status, str]] = {}

    def fail(self, items: Iterable[int], status: Status, message: str) -> None:
        self._failed.update(dict.fromkeys(items, (status, message)))

    def compute(self, name: str, numbers: Sequence[Numbers], part: slice, width: int) -> None:
        """Makes the call for the next items, whose results take so many bytes."""
        rows = np.empty((part.stop - part.start, width), np.uint8)
        try:
            _library.call(name, engine(), *numbers, Numbers.of_rows(rows))
        except Error as error:
            if not error.items:
                raise
            self._failed.update((part.start + i, (error.status, message)) for i, message in error.items.items())
        if name in _BYTE_RESULTS:
            self._values += rows.view(_BYTE_RESULTS[name]).ravel().tolist()
        else:
            self._values += _integers.unpack(rows)

    def finish(self) -> list[int]:
        if not self._failed:
            return self._values
        messages: dict[Index, str] = {i: self._failed[i][1] for i in sorted(self._failed)}
        failure = items_error(self._failed[min(self._failed)][0], messages)
        failure.results = [None if i in self._failed else value for i, value in enumerate(self._values)]
        raise failure


def _batch(name: str, **named: Integers) -> list[int]:
    operands = _to_operands(**named)
    count = _count(operands)
    lengths = [_bit_lengths(operand) for operand in operands]
    result_lengths = np.broadcast_to(_result_lengths(name, lengths), count)
    results = _Results()
    for part in _parts([bits for bits in lengths if len(bits) > 1], result_lengths, 0, count):
        numbers = [_pack(_part_of(operand, part)) for operand in operands]
        results.compute(name, numbers, part, _result_width(name, numbers, result_lengths[part]))
    return results.finish()


def _to_operands(**named: Integers) -> list[Array]:
    operands = {name: _to_operand(values, name) for name, values in named.items()}
    if len(set(map(len, operands.values())) - {1}) > 1:
        held = ", ".join(f"{name} has {len(operand)}" for name, operand in operands.items())
        raise ValueError(f"each operand must have one number, or as many as the others, but {held}")
    return list(operands.values())


def _to_operand(values: Integers, name: str) -> Array:
    operand = _arraylike.to_integers(values, name)
    if operand.ndim > 1:
        raise ValueError(f"{name} has {operand.ndim} dimensions, and a batch has one; take a column, or ravel it")
    return operand.reshape(-1)


def _count(operands: Sequence[Array]) -> int:
    return next((len(operand) for operand in operands if len(operand) != 1), 1)


def _part_of(operand: Array, part: slice) -> Array:
    return operand if len(operand) == 1 else operand[part]


def _pack(operand: Array) -> Numbers:
    return _integers.pack(operand.tolist()) if operand.dtype == object else _integers.pack_array(operand)


def _bytes_for(bits: int) -> int:
    return max(1, (bits + 7) // 8)


def _bit_lengths(operand: Array) -> Array:
    """Machine integers count for 64 bits, unless they are 0."""
    if operand.dtype == object:
        return np.fromiter(map(int.bit_length, operand), np.int64, len(operand))
    return np.where(operand, 64, 0)


def _result_lengths(name: str, lengths: Sequence[Array]) -> Array:
    """Returns the most bits that each result can have."""
    if name in _BYTE_RESULTS:
        return np.array(8)
    if name != "gcd":
        return lengths[-1]
    shorter = np.minimum(*lengths)
    return np.where(shorter, shorter, np.maximum(*lengths))


def _result_width(name: str, operands: Sequence[Numbers], result_lengths: Array) -> int:
    needed = _bytes_for(int(result_lengths.max(initial=0)))
    if name in _BYTE_RESULTS:
        return needed
    # The library is fastest with slots as wide as the operands, but a long one must not widen short results.
    widest: int = max(operand.width for operand in (operands if name == "gcd" else operands[-1:]))
    return needed if name == "gcd" and widest > 4 * needed else widest


def _parts(operand_lengths: Sequence[Array], result_lengths: Array, start: int, stop: int) -> Iterator[slice]:
    """Cuts a batch into calls. There is just one, unless a few long numbers would widen a great many short ones."""
    part = slice(start, stop)
    own = sum(int(bits[part].sum()) for bits in operand_lengths)
    padded = (stop - start) * sum(int(bits[part].max(initial=0)) for bits in [*operand_lengths, result_lengths])
    if stop - start == 1 or padded <= 4 * own + _FREE_PADDING:
        yield part
    else:
        middle = (start + stop) // 2
        yield from _parts(operand_lengths, result_lengths, start, middle)
        yield from _parts(operand_lengths, result_lengths, middle, stop)
