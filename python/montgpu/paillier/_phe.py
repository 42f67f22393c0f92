"""The JSON that python-paillier's manual and its command pheutil write, as far as it is no JWK."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import SupportsIndex

import numpy as np

from montgpu import _arraylike
from montgpu._header import Array

Number = Sequence[SupportsIndex | str] | Mapping[str, SupportsIndex | str]


def read_modulus(text: str | bytes) -> int | None:
    """Returns the n of `{"n": ...}` or `{"public_key": {"n": ...}}`, or None if the text is anything else."""
    try:
        key = json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return None
    key = key.get("public_key", key) if isinstance(key, dict) else None
    if not isinstance(key, dict) or "kty" in key or "n" not in key:
        return None
    n = int(_arraylike.to_integers(_from_decimal(key["n"], 'the key\'s "n"'), 'the key\'s "n"').item())
    if _from_decimal(key.get("g", n + 1), 'the key\'s "g"') != n + 1:
        raise ValueError('the key\'s "g" is not n + 1')
    return n


def read_numbers(numbers: Iterable[Number]) -> tuple[list[int], Array]:
    """Returns the ciphertexts, and the exponents as int64."""
    if isinstance(numbers, str | bytes | Mapping):
        advice = 'give the "values" of its JSON, or put one number in a list'
        raise TypeError(f"python-paillier's numbers come as a list, and not as {type(numbers).__name__}; {advice}")
    pairs = [(number["v"], number["e"]) if isinstance(number, Mapping) else number for number in numbers]
    ciphertexts = [_from_decimal(ciphertext, "a ciphertext") for ciphertext, _ in pairs]
    exponents = [_from_decimal(exponent, "an exponent") for _, exponent in pairs]
    return (
        _arraylike.to_integers(ciphertexts, "the ciphertexts").tolist(),
        np.array(_arraylike.to_integers(exponents, "the exponents").tolist(), np.int64),
    )


def _from_decimal(value: object, name: str) -> object:
    try:
        return int(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError(f"{name} is a string, but no decimal integer of a length that a key allows") from None
