"""Powers of columns that are bytes already, with no Python object for each row."""

from collections.abc import Sequence

import numpy as np

from montgpu import _integers, _library
from montgpu._engine import engine
from montgpu._header import Array, Format, Numbers


def powmod(operands: Sequence[Numbers | int], count: int, bits: int | None) -> Array:
    """Returns a row of bytes for each pow(x, y, m). One integer y takes constant time, wherever m is odd."""
    x, y, m = (_integers.pack([operand]) if isinstance(operand, int) else operand for operand in operands)
    exponent = operands[1]
    # Moduli have signs only if one is negative, and that fails the stage.
    if not isinstance(exponent, int) or m.format == Format.SIGNED:
        return _compute("modexp", count, x, y, m)
    odd = np.broadcast_to(m.memory[:, -1] % 2 == 1, count)
    if odd.all():
        return _secret_power(count, x, exponent, m, bits)
    results = np.empty((count, m.width), np.uint8)
    results[odd] = _secret_power(int(odd.sum()), _select(x, odd), exponent, _select(m, odd), bits)
    results[~odd] = _compute("modexp", int((~odd).sum()), _select(x, ~odd), y, _select(m, ~odd))
    return results


def _secret_power(count: int, x: Numbers, y: int, m: Numbers, bits: int | None) -> Array:
    if y < 0:
        x = Numbers.of_rows(_compute("modinverse", count, x, m))
    elif x.format == Format.SIGNED:
        x = Numbers.of_rows(_compute("modmul", count, x, _integers.pack([1]), m))
    length = max(8 * m.width, y.bit_length()) if bits is None else bits
    return _compute("modexp_secret", count, x, _integers.pack_to([abs(y)], max(1, (length + 7) // 8)), m)


def _select(numbers: Numbers, chosen: Array) -> Numbers:
    return Numbers.of_rows(
        np.broadcast_to(numbers.memory, (len(chosen), numbers.width))[chosen], Format(numbers.format)
    )


def _compute(name: str, count: int, *operands: Numbers) -> Array:
    results = np.empty((count, operands[-1].width), np.uint8)
    _library.call(name, engine(), *operands, Numbers.of_rows(results))
    return results
