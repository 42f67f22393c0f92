"""Public keys, and the ways by which arrays come to be."""

import operator
import weakref
from collections.abc import Iterable
from typing import Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from montgpu import _header, _integers, _library
from montgpu._engine import engine
from montgpu._header import Array, Numbers
from montgpu._library import Handle
from montgpu.paillier import _encoding, _phe
from montgpu.paillier._array import EncryptedArray
from montgpu.paillier._plain import MAX_KEY_BITS, Plain

# Equal keys share a handle, since the arrays of two handles meet by way of the host. This has them by engine and n.
_handles: weakref.WeakValueDictionary[tuple[int, int], Handle] = weakref.WeakValueDictionary()


class PublicKey:
    """The key with the modulus n. It encrypts, and reads encrypted arrays."""

    # An unpickled key is opened on first use. A failure while unpickling would hang a multiprocessing.Pool.
    _opened: Handle | None = None

    def __init__(self, n: SupportsIndex) -> None:
        self._n = operator.index(n)
        self._handle()

    @classmethod
    def from_jwk(cls, text: str | bytes) -> Self:
        """Reads python-paillier's JSON for a public key: a JWK, or `{"n": ...}` with n in decimal."""
        n = _phe.read_modulus(text)
        if n is not None:
            return cls(n)
        return cls._of(_library.create("public_key_parse", engine(), *text_to_c(text), owner=engine()))

    @classmethod
    def _of(cls, handle: Handle) -> Self:
        n = int.from_bytes(_library.fetch("public_key_modulus", handle))
        _handles.setdefault((engine().value, n), handle)
        return cls(n)

    def _handle(self) -> Handle:
        name = engine().value, self._n
        handle = self._opened or _handles.get(name)
        if handle is None:
            made = _library.create("public_key_open", engine(), _integers.pack([self._n]), owner=engine())
            handle = _handles.setdefault(name, made)
        self._opened = handle
        return handle

    @property
    def n(self) -> int:
        """The modulus."""
        return self._n

    @property
    def ciphertext_size(self) -> int:
        """The bytes of a ciphertext, which are those of n^2."""
        return ((self._n**2).bit_length() + 7) // 8

    def to_jwk(self) -> str:
        """Returns the key as python-paillier's JSON."""
        return _library.fetch("public_key_jwk", self._handle()).decode()

    def encrypt(
        self,
        values: ArrayLike,
        *,
        exponent: int | None = None,
        bits: int | None = None,
        full_width: bool = False,
        pack: bool = False,
        headroom: int = 32,
    ) -> EncryptedArray:
        """Encrypts integers or floats, of any shape. `Plain` explains exponent, bits and full_width.

        With `pack`, the values along the last axis share a ciphertext, and the array lacks that axis until it
        is decrypted. They may then grow by a factor of 2^headroom. Floats need `bits` to be packed.
        """
        plain = Plain(values, exponent=exponent, bits=bits, full_width=full_width)
        shape = plain.values.shape
        c = plain._to_c()
        if pack:
            if not shape:
                raise ValueError("packing needs an axis to pack")
            c.flags |= _header.PACKED
            c.slots = shape[-1]
            c.headroom = _header.int64(headroom)
        return EncryptedArray(self, self._create("encrypt", c, shape=shape), shape[:-1] if pack else shape)

    def from_bytes(self, data: bytes | bytearray | memoryview) -> EncryptedArray:
        """Reads what `EncryptedArray.to_bytes` wrote, or the Go package's Marshal."""
        handle = self._unmarshal(data)
        _, shape = _encoding.describe(handle)
        return EncryptedArray(self, handle, shape)

    def _unmarshal(self, data: bytes | bytearray | memoryview) -> Handle:
        form = np.frombuffer(data, np.uint8)
        return self._create("array_unmarshal", form, form.size)

    def from_ciphertexts(self, ciphertexts: Array, encoding: _encoding.Encoding) -> EncryptedArray:
        """Reads what `EncryptedArray.to_ciphertexts` wrote. Nothing in those bytes names their key."""
        if ciphertexts.dtype != np.uint8 or ciphertexts.shape[-1:] != (self.ciphertext_size,):
            raise ValueError(f"ciphertexts are uint8, with a last axis of {self.ciphertext_size} under this key")
        shape = ciphertexts.shape[:-1]
        numbers = Numbers.of_rows(ciphertexts.reshape(-1, self.ciphertext_size))
        return EncryptedArray(self, self._create("array_import", numbers, _encoding.to_c(encoding), shape=shape), shape)

    def from_phe(self, pairs: Iterable[_phe.Number]) -> EncryptedArray:
        """Reads python-paillier's numbers, as an array with the lowest of their exponents.

        Each is a pair `(x.ciphertext(), x.exponent)`, or the object `{"v": ciphertext, "e": exponent}` that
        pheutil writes. A ciphertext may be a string of decimal digits, as it is in JSON.
        """
        ciphertexts, exponents = _phe.read_numbers(pairs)
        # A negative number goes as one that is too large, so that the library lists it with those.
        limit = 2 * MAX_KEY_BITS
        numbers = _integers.pack([1 << limit if c < 0 else c for c in ciphertexts], limit)
        return EncryptedArray(self, self._create("array_import_pairs", numbers, exponents), exponents.shape)

    def _create(self, name: str, *arguments: object, shape: tuple[int, ...] = ()) -> Handle:
        handle = self._handle()
        return _library.create(name, handle, *arguments, owner=handle, shape=shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PublicKey) and self._n == other._n

    def __hash__(self) -> int:
        return hash(self._n)

    def __repr__(self) -> str:
        return f"<PublicKey of {self._n.bit_length()} bits, n={hex(self._n)[:18]}...>"

    def __getstate__(self) -> dict[str, int]:
        return {"_n": self._n}


def text_to_c(text: str | bytes) -> tuple[bytes, int]:
    """Returns the two arguments for a key's JSON."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"a JWK is JSON text, and not {type(text).__name__}")
    data = text.encode() if isinstance(text, str) else text
    return data, len(data)
