"""Public keys, and the ways by which arrays come to be."""

import ctypes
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
from montgpu.paillier._plain import MAX_KEY_BITS, PACKED_MULTIPLIER_EXPONENT, Plain

# Equal keys share a handle, since the arrays of two handles meet by way of the host.
# This has them by engine, n and GPU. None stands for wherever the engine puts a key.
_handles: weakref.WeakValueDictionary[tuple[int, int, int | None], Handle] = weakref.WeakValueDictionary()

# The bits by which packed values may grow. Rows that share one ciphertext, such as (gradient, hessian), have
# room to be summed. A vector, such as a model's weights, also has room for two multiplications by floats.
_ROW_HEADROOM = 32
_VECTOR_HEADROOM = _ROW_HEADROOM - 2 * 4 * PACKED_MULTIPLIER_EXPONENT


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
        key = cls.__new__(cls)
        key._n = int.from_bytes(_library.fetch("public_key_modulus", handle))
        key._opened = _handles.setdefault((engine().value, key._n, _device_of(handle)), handle)
        return key

    def _handle(self) -> Handle:
        if self._opened is None:
            name = engine().value, self._n, None
            handle = _handles.get(name)
            if handle is None:
                made = _library.create("public_key_open", engine(), _integers.pack([self._n]), owner=engine())
                handle = _handles.setdefault(name, self._of(made)._handle())
            self._opened = handle
        return self._opened

    def on(self, device: int) -> Self:
        """Returns an equal key whose arrays live on the GPU with that index. A pickle of it forgets the GPU."""
        return self._of(_library.create("public_key_on", self._handle(), operator.index(device), owner=engine()))

    @property
    def device(self) -> int | None:
        """The index of the GPU on which its arrays live, or None for the host."""
        return _device_of(self._handle())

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
        headroom: int | None = None,
    ) -> EncryptedArray:
        """Encrypts integers or floats, of any shape. `Plain` explains exponent, bits and full_width.

        With `pack`, the values along the last axis share ciphertexts, and the array lacks that axis until it
        is decrypted. They may then grow by a factor of 2^headroom. That is 32 bits for rows that fit one
        ciphertext, and otherwise 224, which leaves room for `*`, `/` and `mean`. Floats need `bits` to be packed.
        """
        return self._encrypt(Plain(values, exponent=exponent, bits=bits, full_width=full_width), pack, headroom)

    def _encrypt(self, plain: Plain, pack: bool, headroom: int | None, private: Handle | None = None) -> EncryptedArray:
        shape = plain.values.shape
        c = plain._to_c()
        if pack:
            if not shape:
                raise ValueError("packing needs an axis to pack")
            c.flags |= _header.PACKED
            c.slots = shape[-1]
            c.headroom = _header.int64(self._default_headroom(plain) if headroom is None else headroom)
        if private is None:
            handle = self._create("encrypt", c, shape=shape)
        else:
            handle = _library.create("private_encrypt", private, c, owner=private.owner, shape=shape)
        return EncryptedArray(self, handle, shape[:-1] if pack else shape)

    def _default_headroom(self, plain: Plain) -> int:
        if plain.values.ndim == 1:
            return _VECTOR_HEADROOM
        no_rows = self._encrypt(plain._with(plain.values[:0]), True, _ROW_HEADROOM)
        return _ROW_HEADROOM if no_rows._item_size() == self.ciphertext_size else _VECTOR_HEADROOM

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
        size = self.ciphertext_size
        if ciphertexts.dtype != np.uint8 or not ciphertexts.ndim or ciphertexts.shape[-1] % size:
            raise ValueError(f"ciphertexts are uint8, with a last axis of {size} for each under this key")
        shape = ciphertexts.shape[:-1]
        numbers = Numbers.of_rows(ciphertexts.reshape(-1, size))
        array = EncryptedArray(
            self, self._create("array_import", numbers, _encoding.to_c(encoding), shape=shape), shape
        )
        if ciphertexts.shape[-1] != array._item_size():
            raise ValueError(f"ciphertexts of this encoding have a last axis of {array._item_size()}")
        return array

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


def _device_of(key: Handle) -> int | None:
    device = ctypes.c_int64()
    _library.call("public_key_device", key, ctypes.byref(device), brief=True)
    return device.value if device.value >= 0 else None


def text_to_c(text: str | bytes) -> tuple[bytes, int]:
    """Returns the two arguments for a key's JSON."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"a JWK is JSON text, and not {type(text).__name__}")
    data = text.encode() if isinstance(text, str) else text
    return data, len(data)
