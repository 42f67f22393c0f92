"""Private keys, and decryption."""

import ctypes
import math
import operator
from typing import NoReturn, Self, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from montgpu import _integers, _library
from montgpu._engine import engine
from montgpu._errors import Error
from montgpu._header import Array, Format, Kind, Numbers
from montgpu._library import Handle
from montgpu.paillier._array import EncryptedArray
from montgpu.paillier._public import PublicKey, text_to_c

_DTYPES: dict[Kind, type] = {
    Kind.UINT: np.uint64,
    Kind.INT: np.int64,
    Kind.BIG_INT: object,
    Kind.FULL_WIDTH: object,
    Kind.FLOAT: np.float64,
}


class PrivateKey:
    """The key with the primes p and q. It decrypts, and the library wipes its copy when this is dropped."""

    # Release 0.1 pickled keys as these two attributes. Such a key is its JSON until it is first used.
    _state: Handle | str
    _public_key: PublicKey

    def __init__(self, p: SupportsIndex, q: SupportsIndex) -> None:
        self._open("private_key_open", _integers.pack([operator.index(p), operator.index(q)]))

    @classmethod
    def generate(cls, bits: int = 2048) -> Self:
        """Returns a new key, whose modulus has from 1024 to 4096 bits. Those below 2048 are for tests."""
        key = cls.__new__(cls)
        key._open("private_key_generate", operator.index(bits))
        return key

    @classmethod
    def from_jwk(cls, text: str | bytes) -> Self:
        """Reads python-paillier's JSON form of a private key."""
        key = cls.__new__(cls)
        key._open("private_key_parse", *text_to_c(text))
        return key

    def _open(self, name: str, *arguments: object) -> Handle:
        public = Handle(engine())
        handle = _library.create(name, engine(), *arguments, ctypes.byref(public), owner=public)
        self._public_key = PublicKey._of(public)
        self._state = handle
        return handle

    def _handle(self) -> Handle:
        state = self._state
        return self._open("private_key_parse", *text_to_c(state)) if isinstance(state, str) else state

    @property
    def public_key(self) -> PublicKey:
        """The public half."""
        return self._public_key

    @property
    def p(self) -> int:
        """The first prime."""
        return self._primes()[0]

    @property
    def q(self) -> int:
        """The second prime."""
        return self._primes()[1]

    def _primes(self) -> list[int]:
        both = _library.fetch("private_key_primes", self._handle())
        return _integers.unpack(np.frombuffer(both, np.uint8).reshape(2, -1))

    def to_jwk(self) -> str:
        """Returns the key, with its primes, as python-paillier's JSON."""
        return _library.fetch("private_key_jwk", self._handle()).decode()

    def decrypt(self, array: EncryptedArray, dtype: DTypeLike | None = None) -> Array:
        """Returns an array's values. Those of a packed array have one more axis, the last.

        Args:
            array: What to decrypt.
            dtype: float64, int64, uint64, or object for Python's integers. By default it follows the array's kind.

        Raises:
            Error: Its `items` are those that overflow or are no ciphertexts. Its `results` have NaN or 0 for them.
        """
        if not isinstance(array, EncryptedArray):
            raise TypeError(f"only an EncryptedArray can be decrypted, and not {type(array).__name__}")
        encoding = array.encoding
        shape = array.shape + encoding.slot_shape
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
            _library.call("decrypt", self._handle(), array._handle(), room, shape=shape)
        except Error as error:
            if error.items:
                error.results = values()
            raise
        return values()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PrivateKey) and self._public_key == other._public_key

    def __hash__(self) -> int:
        return hash(self._public_key)

    def __repr__(self) -> str:
        return f"<PrivateKey for {self._public_key!r}>"

    def __reduce__(self) -> NoReturn:
        # Any closure or object that names a key would otherwise take it along, to every worker.
        raise TypeError(
            "a PrivateKey cannot be pickled, so that it never travels by accident; "
            "to store or send it, use to_jwk() and PrivateKey.from_jwk()"
        )

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self
